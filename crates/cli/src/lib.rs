//! The `porcini` program has no library. This crate only lets the examples in the manual, which need
//! the languages, run as tests.

#[cfg(doctest)]
mod manual {
    #[doc = include_str!("../../../README.md")]
    struct Readme;

    #[doc = include_str!("../../../docs/embedding.md")]
    struct Embedding;
}
