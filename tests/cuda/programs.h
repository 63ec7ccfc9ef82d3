/* The part of checkcuda for the kernels that run only in programs: those that complete plans and
 * that pad. */
#pragma once

/* They must give the CPU's very values, for every rule. */
void test_programs(void);
