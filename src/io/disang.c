#include "io/disang.h"

#include <stdlib.h>
#include <string.h>

#include "io/file.h"
#include "io/rst_meaning.h"

typedef struct Reader {
    const char *file;
    int is_mdin; /* whose own reader judges all but the &rst namelists */
    const Mdin *mdin;
    const DisangHost *host;
    Problems *problems;
    RstCard card;
    int errors_before; /* the open namelist */
    int has_keys;      /* the open namelist */
    int count;         /* of the namelists that name atoms */
    int end_line;      /* of the namelist that ended the list; 0 if none has */
} Reader;

#define REFUSE(reader, line, ...) problems_error((reader)->problems, (reader)->file, (line), __VA_ARGS__)

static int names_atoms(const RstCard *card)
{
    int any = card->restraint.text != NULL;
    for (int k = 0; k < card->iat.count; k++)
        any |= card->iat.entry[k].number != 0;
    return any;
}

static void close_card(Reader *reader)
{
    RstCard *card = &reader->card;
    Error error = {BW_OK, ""};
    const int is_sound = reader->problems->error_count == reader->errors_before;
    if (!names_atoms(card) && is_sound) {
        if (reader->has_keys && card->iat.count == 0)
            REFUSE(reader, card->line, "this &rst names no atoms. Give iat, or iat=0 to end the list.");
        else if (!reader->end_line)
            reader->end_line = card->line;
        return;
    }
    reader->count++;
    if (is_sound && reader->end_line)
        REFUSE(reader, card->line,
               "sander would skip this restraint, since the &rst on line %d ends the list. Remove one of the "
               "two.",
               reader->end_line);
    else if (is_sound &&
             rst_card_deliver(card, reader->mdin, reader->count == 1, reader->host, &error) != BW_OK)
        REFUSE(reader, card->line, "%s", error.message);
}

static void check_text(Reader *reader, const NamelistItem *item)
{
    const Span line = span_trim(item->value);
    for (size_t at = 0; at < line.size && line.text[at] != '#' && line.text[at] != '!'; at++)
        if (span_starts_with(span_slice(line, at, line.size), "&rst")) {
            REFUSE(reader, item->line, "&rst must begin its line. A comment begins with #.");
            return;
        }
    if (item->name.size > 0 && reader->count > 0 && rst_card_has_key(item->name))
        REFUSE(reader, item->line,
               "%.*s is outside any &rst. Remove the slash before it, or begin the line with #.",
               span_shown(item->name), item->name.text);
}

static void read_item(Reader *reader, const NamelistItem *item, int in_card)
{
    Error error = {BW_OK, ""};
    if (item->kind == NAMELIST_OPEN && in_card) {
        rst_card_begin(&reader->card, item->line, reader->host->atom_count);
        reader->errors_before = reader->problems->error_count;
        reader->has_keys = 0;
    } else if (item->kind == NAMELIST_OPEN && !reader->is_mdin) {
        REFUSE(reader, item->line, "the namelist &%.*s is not supported in a DISANG file, which holds &rst",
               span_shown(item->name), item->name.text);
    } else if (item->kind == NAMELIST_ASSIGNMENT && in_card) {
        reader->has_keys = 1;
        if (rst_card_assign(&reader->card, item, &error) != BW_OK)
            REFUSE(reader, item->line, "%s", error.message);
    } else if (item->kind == NAMELIST_CLOSE && in_card) {
        close_card(reader);
    } else if (item->kind == NAMELIST_TEXT && !reader->is_mdin) {
        check_text(reader, item);
    }
}

static void read_text(Reader *reader, const char *text)
{
    NamelistScanner scanner = namelist_scanner(text, reader->file, reader->problems);
    for (NamelistItem item = namelist_next(&scanner); item.kind != NAMELIST_END_OF_FILE;
         item = namelist_next(&scanner))
        read_item(reader, &item, span_is(scanner.open_name, "rst"));
    rst_card_free(&reader->card);
    if (reader->count == 0 && reader->mdin->jar)
        REFUSE(reader, 0, "has no restraint for jar=1 to steer");
    else if (reader->count == 0)
        problems_warning(reader->problems, reader->file, 0, "has no &rst restraint");
}

void disang_parse(Span content, const char *file, const Mdin *mdin, const DisangHost *host,
                  Problems *problems)
{
    Reader reader = {.file = file, .mdin = mdin, .host = host, .problems = problems};
    if (content.size > 0 && memchr(content.text, 0, content.size)) {
        REFUSE(&reader, 0, "is not plain text. If it was saved as UTF-16, save it as UTF-8.");
        return;
    }
    char *text = strndup(content.size > 0 ? content.text : "", content.size);
    if (!text) {
        REFUSE(&reader, 0, "out of memory");
        return;
    }
    namelist_normalise(text);
    read_text(&reader, text);
    free(text);
}

void disang_read(const Mdin *mdin, const char *mdin_file, const DisangHost *host, Problems *problems)
{
    if (!mdin->disang.path) {
        read_text(
            &(Reader){.file = mdin_file, .is_mdin = 1, .mdin = mdin, .host = host, .problems = problems},
            mdin->text);
        return;
    }
    Error error = {BW_OK, ""};
    FileView view = {0};
    if (file_view_open(mdin->disang.path, &view, &error) != BW_OK) {
        problems_error(problems, mdin_file, mdin->disang.line, "DISANG=%s: %s", mdin->disang.path,
                       error.message);
        return;
    }
    disang_parse(view.content, mdin->disang.path, mdin, host, problems);
    file_view_close(&view);
}
