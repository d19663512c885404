//! Sprout, whose source is `docs/guide.md`.

include!(concat!(env!("OUT_DIR"), "/src/main.rs"));
