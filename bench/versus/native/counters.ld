/* Gives gcov's counters pages of their own. */
SECTIONS {
  .versus_counters : ALIGN(4096) {
    versus_counters_start = .;
    *(.bss.__gcov0.*)
    . = ALIGN(4096);
    versus_counters_end = .;
  }
}
INSERT BEFORE .bss;
