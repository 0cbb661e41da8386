# Test programs: test/SUITE/test_x.c or .cu becomes test/SUITE/test_x.

TEST_C := $(call sources,test/*/test_*.c)
TEST_CU := $(call with_cuda,$(call sources,test/*/test_*.cu))
TEST_PROGRAMS := $(basename $(TEST_C) $(TEST_CU))

# A suite's other sources are helpers, which every program of that suite may call.
suite_helpers = $(call objects,$(filter-out $(1)/test_%,$(call sources,$(1)/*.c)))
TEST_ARCHIVES = obj/test/support/helpers.a obj/cli.a obj/internal.a

.SECONDEXPANSION:
obj/test/%/helpers.a: $$(call suite_helpers,test/$$*)
	$(call step,AR) $(ARCHIVE)

$(basename $(TEST_C)): %: obj/%.o obj/$$(@D)/helpers.a $(TEST_ARCHIVES)
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS) $(CMOCKA_LIBS)

$(basename $(TEST_CU)): %: obj/%.cu.o obj/$$(@D)/helpers.a $(TEST_ARCHIVES)
	$(call step,LINK) $(LINK) $(PROGRAM_LIBS) $(CMOCKA_LIBS)
