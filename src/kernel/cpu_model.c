#include "kernel/cpu_model.h"

#include "kernel/procfs.h"

enum { VENDOR_INTEL = 0, VENDOR_AMD = 2 };

#define HYPERVISOR_FEATURE ",009F"

static double nominal_ghz()
{
    AUTO_FREE char *khz = procfs_read(CPU_DIRECTORY "/cpu0/cpufreq/base_frequency");
    AUTO_FREE char *mhz = procfs_read(CPU_DIRECTORY "/cpu0/acpi_cppc/nominal_freq");
    return khz ? strtod(khz, nullptr) / 1e6 : mhz ? strtod(mhz, nullptr) / 1e3 : 0;
}

CpuModel cpu_model_read()
{
    AUTO_FREE char *x86 = procfs_read(CPU_DIRECTORY "/modalias");
    AUTO_FREE char *arm = procfs_read(CPU_DIRECTORY "/cpu0/regs/identification/midr_el1");
    AUTO_FREE char *smt = procfs_read(CPU_DIRECTORY "/smt/active");
    CpuModel cpu = {"unknown", smt && *smt == '1', .nominal_ghz = nominal_ghz()};
    unsigned vendor, family, model;
    if (arm) {
        unsigned midr = (unsigned)strtoul(arm, nullptr, 16);
        snprintf(cpu.id, sizeof cpu.id, "arm-%02x-%03x-r%xp%x", midr >> 24, midr >> 4 & 0xfff,
                 midr >> 20 & 0xf, midr & 0xf);
    } else if (x86 &&
               sscanf(x86, "cpu:type:x86,ven%4xfam%4xmod%4x", &vendor, &family, &model) == 3) {
        snprintf(cpu.id, sizeof cpu.id, "%s-%02x-%02x",
                 vendor == VENDOR_INTEL ? "intel"
                 : vendor == VENDOR_AMD ? "amd"
                                        : "x86",
                 family & 0xff, model & 0xff);
        cpu.is_virtual = strstr(x86, HYPERVISOR_FEATURE) != nullptr;
    }
    return cpu;
}
