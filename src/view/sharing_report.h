/* What `sear c2c report` prints. */
#pragma once

#include "analysis/sharing.h"
#include "view/access_text.h"

/* Unless `is_full`, only the heaviest lines, and of each its heaviest threads and code. */
void sharing_report_print(FILE *out, Names *names, const AccessList *accesses,
                          const SharedLines *lines, bool is_full);
json_t *sharing_report_json(Names *names, const AccessList *accesses, const SharedLines *lines);
