//! Tests of the collector and of the objects that it manages. Every heap is under stress, so what
//! is freed is poisoned.

extern crate porcini_heap as porcini;

mod collector;
mod incremental;
mod models;
mod shapes;
mod support;
mod weak;
