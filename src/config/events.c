#include "config/events.h"

#include <string.h>

static tdc_position position_of(const tdc_events *events, yaml_mark_t mark)
{
    return (tdc_position){events->at.file, (int)mark.line + 1, (int)mark.column + 1};
}

tdc_status tdc_events_open(tdc_reader *reader, tdc_events *events, const char *file,
                           const char *text, size_t size_bytes)
{
    *events = (tdc_events){.at = {file, 1, 1}, .text = (const unsigned char *)text, size_bytes};
    if (size_bytes > TDC_MAX_CONFIG_BYTES)
        return TDC_REFUSE(reader, events->at, "the text is past the limit of %d bytes",
                          TDC_MAX_CONFIG_BYTES);
    if (!yaml_parser_initialize(&events->parser)) return TDC_NO_MEMORY(reader->err);
    yaml_parser_set_input_string(&events->parser, events->text, size_bytes);
    return TDC_OK;
}

static tdc_position position_at_byte(const tdc_events *events, size_t offset)
{
    yaml_mark_t mark = {0};
    for (size_t i = 0; i < offset; i++) {
        bool starts_character = (events->text[i] & 0xc0) != 0x80;
        mark.line += events->text[i] == '\n';
        mark.column = events->text[i] == '\n' ? 0 : mark.column + starts_character;
    }
    return position_of(events, mark);
}

/* libyaml decodes ahead of its scanner, so it knows only the offset of a bad byte. */
static tdc_status refuse_bytes(tdc_reader *reader, const tdc_events *events)
{
    return TDC_REFUSE(reader, position_at_byte(events, events->parser.problem_offset),
                      "%s; save the file as UTF-8 text", events->parser.problem);
}

static tdc_status refuse_syntax(tdc_reader *reader, const tdc_events *events)
{
    const yaml_parser_t *parser = &events->parser;
    tdc_position at = position_of(events, parser->problem_mark);
    /* libyaml calls a tab "character that cannot start any token", and editors do not show it. */
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '\t')
        return TDC_REFUSE(reader, at, "YAML allows no tab here; indent with spaces");
    if (parser->error == YAML_SCANNER_ERROR && *parser->buffer.pointer == '`')
        return TDC_REFUSE(reader, at, "YAML allows no backtick here; is this a Markdown fence?");
    /* Text copied from a web page has no-break spaces, which YAML takes for letters. */
    const unsigned char *space = memmem(events->text, events->size_bytes, "\xc2\xa0", 2);
    if (space && parser->context) {
        tdc_position place = position_at_byte(events, (size_t)(space - events->text));
        if (place.line > (int)parser->context_mark.line && place.line <= at.line)
            return TDC_REFUSE(reader, place, "invalid YAML near a no-break space; use a plain one");
    }
    if (strstr(parser->problem, "mapping values"))
        return TDC_REFUSE(reader, at,
                          "YAML allows no colon here; add one to the line above, indent like it, "
                          "or put the value in quotes");
    if (!parser->context) return TDC_REFUSE(reader, at, "invalid YAML: %s", parser->problem);
    return TDC_REFUSE(reader, at, "invalid YAML: %s %s that starts on line %zu", parser->problem,
                      parser->context, parser->context_mark.line + 1);
}

tdc_status tdc_events_next(tdc_reader *reader, tdc_events *events)
{
    yaml_event_delete(&events->event);
    if (yaml_parser_parse(&events->parser, &events->event)) {
        events->at = position_of(events, events->event.start_mark);
        return TDC_OK;
    }
    if (!events->parser.problem) return TDC_NO_MEMORY(reader->err);
    return (events->parser.error == YAML_READER_ERROR ? refuse_bytes : refuse_syntax)(reader,
                                                                                      events);
}

void tdc_events_close(tdc_events *events)
{
    yaml_event_delete(&events->event);
    yaml_parser_delete(&events->parser);
}
