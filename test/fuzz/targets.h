/* Each target hands any bytes to one reader, and aborts if the outcome breaks a promise of that reader. It
 * returns whether the input was accepted. test/fuzz/run drives them with libFuzzer, and test_properties.c
 * with seeded mutations. */
#ifndef BW_TEST_FUZZ_TARGETS_H
#define BW_TEST_FUZZ_TARGETS_H

#include <stddef.h>

int fuzz_prmtop(const char *bytes, size_t size);
int fuzz_coordinates(const char *bytes, size_t size);
int fuzz_mask(const char *bytes, size_t size);
int fuzz_group(const char *bytes, size_t size);
int fuzz_mdin(const char *bytes, size_t size);
int fuzz_disang(const char *bytes, size_t size);

#endif
