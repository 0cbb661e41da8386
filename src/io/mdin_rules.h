/* Shared by the files of mdin_resolve. */
#ifndef BW_IO_MDIN_RULES_H
#define BW_IO_MDIN_RULES_H

#include "io/mdin.h"

typedef struct Rules {
    Mdin *mdin;
    const char *file;
    Problems *problems;
} Rules;

/* Each names the key whose line the message gives. */
#define GIVEN(key) mdin_line(mdin, (const void *)&mdin->key)
#define REFUSE(key, ...) problems_error(rules->problems, rules->file, GIVEN(key), __VA_ARGS__)
#define WARN(key, ...) problems_warning(rules->problems, rules->file, GIVEN(key), __VA_ARGS__)

/* The rules of the methods in docs/sampling.md. */
void mdin_check_methods(const Rules *rules);
/* Those of docs/alchemy.md. It also fills in MBAR's states, however they were given. */
void mdin_check_alchemy(const Rules *rules);

#endif
