/* Keeps apart the code that a short program never runs. Linux maps a program in runs of pages, so such
   code among that of start-up would count toward the memory of every run. */
SECTIONS {
  .text.rare : {
    *(.text.unlikely.*)
    *(.text.*stage*call*shim*)
    *cranelift*(.text.*) *regalloc2*(.text.*) *porcini_compiler*(.text.*) *porcini_graph*(.text.*)
    *porcini_tools*(.text.*) *inferno*(.text.*) *serde_json*(.text.*) *porcini_nfi*(.text.*)
    *rustyline*(.text.*) *annotate_snippets*(.text.*) *clap_complete*(.text.*) *porcini_lox*(.text.*)
  }
} INSERT AFTER .text;
