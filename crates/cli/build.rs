//! Lays the program out so that a short run touches little of it, which saves about 2 MB.

use std::env;
use std::process::Command;

/// The first glibc that can load packed relocations.
const PACKING_GLIBC: [u32; 2] = [2, 36];

fn main() {
    println!("cargo::rerun-if-changed=rare_code.ld");
    let variable = |name| env::var(name).unwrap_or_default();
    let is_native = ["HOST", "TARGET"].map(variable) == ["x86_64-unknown-linux-gnu"; 2];
    // A linker that the user has chosen may not take scripts.
    let has_own_linker = ["RUSTC_LINKER", "CARGO_ENCODED_RUSTFLAGS"].map(variable) != [""; 2];
    if !is_native || has_own_linker {
        return;
    }
    println!("cargo::rustc-link-arg-bins=-T{}/rare_code.ld", variable("CARGO_MANIFEST_DIR"));
    if glibc_version().is_some_and(|version| version >= PACKING_GLIBC.to_vec()) {
        println!("cargo::rustc-link-arg-bins=-Wl,-z,pack-relative-relocs");
    }
}

fn glibc_version() -> Option<Vec<u32>> {
    let output = Command::new("getconf").arg("GNU_LIBC_VERSION").output().ok()?;
    let version = str::from_utf8(&output.stdout).ok()?.trim().strip_prefix("glibc ")?;
    version.split('.').map(|part| part.parse().ok()).collect()
}
