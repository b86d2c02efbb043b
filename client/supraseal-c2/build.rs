//! Links libmillrace-supraseal, from MILLRACE_LIB_DIR or from where pkg-config says it is.

use std::{env, process::Command};

fn installed_folder() -> Option<String> {
    let output = Command::new("pkg-config").args(["--variable=libdir", "millrace"]).output().ok()?;
    let folder = String::from_utf8(output.stdout).ok()?;
    output.status.success().then(|| folder.trim().to_owned())
}

fn main() {
    println!("cargo:rerun-if-env-changed=MILLRACE_LIB_DIR");
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let folder = env::var("MILLRACE_LIB_DIR")
        .ok()
        .or_else(installed_folder)
        .expect("Millrace was not found. Install it, or set PKG_CONFIG_PATH or MILLRACE_LIB_DIR");
    println!("cargo:rustc-link-search=native={folder}");
    println!("cargo:rustc-link-lib=dylib=millrace-supraseal");
}
