/* Every name and title travels inside the packed data, so nothing here needs escaping. */
#include "view/page.h"

#include "view/page_data.h"

#include <libdeflate.h>
#include <resolv.h>

static const unsigned char page_css[] = {
#embed "web/page.css" suffix(, )
    0};
static const unsigned char page_html[] = {
#embed "web/page.html" suffix(, )
    0};
static const unsigned char page_js[] = {
#embed "web/page_model.js" suffix(, )
#embed "web/page_layout.js" suffix(, )
#embed "web/page_text.js" suffix(, )
#embed "web/page_graph.js" suffix(, )
#embed "web/page_timeline.js" suffix(, )
#embed "web/page_tables.js" suffix(, )
#embed "web/page.js" suffix(, )
    0};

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
    AUTO_VECTOR Buffer data = {};
    page_data_pack(&data, selection, event, options);
    print_packed(out, buffer_bytes(&data));
    fprintf(out, "</script>\n<script>\n%s</script>\n</html>\n", page_js);
}
