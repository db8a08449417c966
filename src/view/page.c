/* Every name and title travels inside the packed data, so nothing here needs escaping. */
#include "view/page.h"

#include "view/page_data.h"

#include "page.css.h"
#include "page.html.h"
#include "page.js.h"
#include "page_graph.js.h"
#include "page_layout.js.h"
#include "page_model.js.h"
#include "page_tables.js.h"
#include "page_text.js.h"
#include "page_timeline.js.h"

#include <libdeflate.h>
#include <resolv.h>

static void print_packed(FILE *out, Bytes data)
{
    struct libdeflate_compressor *compressor = allocated(libdeflate_alloc_compressor(6));
    size_t room = libdeflate_gzip_compress_bound(compressor, data.size);
    AUTO_FREE uint8_t *packed = NEW_ARRAY(uint8_t, room);
    size_t size = libdeflate_gzip_compress(compressor, data.data, data.size, packed, room);
    libdeflate_free_compressor(compressor);
    AUTO_FREE char *text = NEW_ARRAY(char, 2 * size);
    b64_ntop(packed, size, text, 2 * size);
    fputs(text, out);
}

void page_print(FILE *out, const Selection *selection, int event, const FlameOptions *options)
{
    fprintf(
        out,
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n"
        "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
        "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
        "script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:\">\n"
        "<title>Flame graph</title>\n<link rel=\"icon\" href=\"data:,\">\n<style>\n%s</style>\n"
        "<body>\n<noscript>This page needs scripts. An SVG from sear flame does not.</noscript>\n"
        "%s<script id=\"data\" type=\"application/gzip\">",
        page_css, page_html);
    AUTO_VECTOR Buffer data = {0};
    page_data_pack(&data, selection, event, options);
    print_packed(out, buffer_bytes(&data));
    fprintf(out, "</script>\n<script>\n%s%s%s%s%s%s%s</script>\n</html>\n", page_model_js,
            page_layout_js, page_text_js, page_graph_js, page_timeline_js, page_tables_js, page_js);
}
