//! All that is particular to x86-64 Linux: memory for code and stacks, and switching between them.

mod arguments;
mod mapping;
mod stack;
mod switch;

pub use arguments::{REGISTER_ARGUMENTS, TAG_BITS, spill, tag_shift};
pub use mapping::Mapping;
pub use stack::{MAX_FRAME_BYTES, NativeFrame, NativeStack, SavedStack};
pub use switch::{Reason, Stubs, Switch};
