//! The development tasks that Porcini's own tests also run.

pub mod fuzz;

use std::path::Path;

/// The root of the checkout.
pub fn workspace_root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().expect("xtask is a folder of the workspace")
}
