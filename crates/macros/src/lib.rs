//! The attribute and derive macros of Porcini.
