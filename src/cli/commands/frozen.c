#include "frozen.h"

#include <stdio.h>
#include <string.h>
#include <yaml.h>

static const char *text_of(yaml_document_t *document, int id)
{
    const yaml_node_t *node = yaml_document_get_node(document, id);
    return node->type == YAML_SCALAR_NODE ? (const char *)node->data.scalar.value : "";
}

/* Zero for a failure. Nodes may move, but the pairs and items that they point to do not. */
static int add_text(yaml_document_t *document, const char *text, yaml_scalar_style_t style)
{
    return yaml_document_add_scalar(document, NULL, (const yaml_char_t *)text, -1, style);
}

static bool mend_pair(yaml_document_t *document, yaml_node_pair_t *pair, const char *folder)
{
    const yaml_node_t *value = yaml_document_get_node(document, pair->value);
    if (value->type != YAML_SCALAR_NODE) return true;
    const char *text = text_of(document, pair->value);
    if (!*text && value->data.scalar.style == YAML_PLAIN_SCALAR_STYLE) {
        /* Within braces, libyaml would write an empty value as an empty string. */
        pair->value = add_text(document, "null", YAML_PLAIN_SCALAR_STYLE);
    } else if (folder && *text != '/' && !strcmp(text_of(document, pair->key), "file")) {
        char path[2 * TDC_MAX_PATH_BYTES];
        snprintf(path, sizeof path, "%s/%s", folder, text);
        pair->value = add_text(document, path, YAML_ANY_SCALAR_STYLE);
    }
    return pair->value != 0;
}

static bool mend_values(yaml_document_t *document, const char *folder)
{
    const yaml_node_t *node;
    for (int id = 1; (node = yaml_document_get_node(document, id)); id++) {
        if (node->type != YAML_MAPPING_NODE) continue;
        yaml_node_pair_t *end = node->data.mapping.pairs.top;
        for (yaml_node_pair_t *pair = node->data.mapping.pairs.start; pair < end; pair++)
            if (!mend_pair(document, pair, folder)) return false;
    }
    return true;
}

static bool set_frozen(yaml_document_t *document, const char *statistics)
{
    int key = add_text(document, "frozen", YAML_ANY_SCALAR_STYLE);
    int value = add_text(document, statistics, YAML_ANY_SCALAR_STYLE);
    const yaml_node_t *root = yaml_document_get_root_node(document);
    if (!key || !value) return false;
    for (yaml_node_pair_t *pair = root->data.mapping.pairs.start;
         pair < root->data.mapping.pairs.top; pair++) {
        if (strcmp(text_of(document, pair->key), "frozen") != 0) continue;
        pair->value = value;
        return true;
    }
    return yaml_document_append_mapping_pair(document, 1, key, value);
}

static tdc_status parse(const char *path, yaml_document_t *document, tdc_error *err)
{
    tdc_tensor bytes;
    yaml_parser_t parser;
    TDC_TRY(tdc_map_file(path, &bytes, err));
    bool parsed = bytes.numel && yaml_parser_initialize(&parser);
    if (parsed) {
        yaml_parser_set_input_string(&parser, bytes.data, (size_t)bytes.numel);
        parsed = yaml_parser_load(&parser, document);
        yaml_parser_delete(&parser);
    }
    tdc_tensor_release(&bytes);
    const yaml_node_t *root = parsed ? yaml_document_get_root_node(document) : NULL;
    if (root && root->type == YAML_MAPPING_NODE) return TDC_OK;
    if (parsed) yaml_document_delete(document);
    return BAD_FILE(err, "%s: cannot be rewritten; has it changed, or is an anchor defined twice?",
                    path);
}

typedef struct destination {
    tdc_output *output;
    tdc_status status;
    tdc_error *err;
} destination;

static int write_text(void *context, unsigned char *text, size_t size_bytes)
{
    destination *to = context;
    to->status = tdc_output_write(to->output, text, size_bytes, to->err);
    return to->status == TDC_OK;
}

tdc_status frozen_write(const char *path, const char *statistics, const char *folder,
                        tdc_output *output, tdc_error *err)
{
    yaml_document_t document;
    yaml_emitter_t emitter;
    TDC_TRY(parse(path, &document, err));
    if (!mend_values(&document, folder) || !set_frozen(&document, statistics) ||
        !yaml_emitter_initialize(&emitter)) {
        yaml_document_delete(&document);
        return NO_MEMORY(err);
    }
    destination to = {output, TDC_OK, err};
    yaml_emitter_set_output(&emitter, write_text, &to);
    yaml_emitter_set_unicode(&emitter, true);
    yaml_emitter_set_width(&emitter, 100);
    /* Dumping deletes the document, after a failure too. */
    bool written = yaml_emitter_dump(&emitter, &document) && yaml_emitter_close(&emitter);
    yaml_emitter_delete(&emitter);
    if (!written && to.status == TDC_OK) return NO_MEMORY(err);
    return to.status;
}
