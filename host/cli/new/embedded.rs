//! The files that the binary carries for new projects, each read from its one place in the
//! repository. Cargo notices a change to any of them; after adding one, touch this file.

use std::path::{Path, PathBuf};

use include_dir::{Dir, include_dir};

/// Each file's path in the project, and its content.
pub type Files = Vec<(PathBuf, Vec<u8>)>;

/// The bytes of a file, by its path from the top of the repository.
macro_rules! repository_file {
    ($($path:literal),+) => {
        include_bytes!(concat!(env!("CARGO_MANIFEST_DIR"), "/", $($path),+)).as_slice()
    };
}

/// Files of one folder of the repository, which keep their paths below `to`.
macro_rules! files {
    ($from:literal => $to:literal: $($path:literal),+) => {
        vec![$((Path::new($to).join($path), repository_file!($from, "/", $path).to_vec())),+]
    };
}

/// `common`, and a folder for each language.
static TEMPLATES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/cli/new/templates");
static WIT: Dir = include_dir!("$CARGO_MANIFEST_DIR/wit");
static RULES: Dir = include_dir!("$CARGO_MANIFEST_DIR/host/rules/src");
static RUST_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/guest-sdk/src");
static TYPESCRIPT_SDK: Dir = include_dir!("$CARGO_MANIFEST_DIR/guest-sdk/typescript");

pub static WORKSPACE_MANIFEST: &[u8] = repository_file!("Cargo.toml");
pub static RULES_MANIFEST: &[u8] = repository_file!("host/rules/Cargo.toml");
pub static RUST_SDK_MANIFEST: &[u8] = repository_file!("guest-sdk/Cargo.toml");

/// What every project has.
pub fn common() -> Files {
    [template("common"), files!("." => "sdk": "LICENSE")].concat()
}

/// Without the manifests of the two crates, which must be rewritten.
pub fn rust() -> Files {
    [
        template("rust"),
        // It pins what the SDK was tested with. Cargo drops the host's packages from it on the
        // first build.
        files!("." => "": "Cargo.lock"),
        unpack(&RUST_SDK, "sdk/stateward-sdk/src"),
        unpack(&WIT, "sdk/stateward-sdk/wit"),
        unpack(&RULES, "sdk/stateward-rules/src"),
    ]
    .concat()
}

pub fn typescript() -> Files {
    [
        template("js"),
        files!("examples/invoice-ts" => "": "src/main.ts", "tsconfig.json"),
        unpack(&TYPESCRIPT_SDK, "sdk"),
    ]
    .concat()
}

pub fn python() -> Files {
    [
        template("python"),
        files!("examples/invoice-py" => "": "src/app.py", "requirements.txt"),
        // By name, since Python leaves its bytecode in that folder.
        files!("guest-sdk/python/stateward" => "sdk/stateward":
            "__init__.py", "component.py", "instances.py", "parts.py", "shape.py", "step.py",
            "testing.py", "workflow.py"),
        unpack(&WIT, "sdk/wit"),
    ]
    .concat()
}

fn template(name: &str) -> Files {
    let folder = TEMPLATES.get_dir(name);
    unpack(folder.expect("the binary carries the template"), "")
}

/// All the files below `root`, placed below `to`.
fn unpack(root: &Dir, to: &str) -> Files {
    let mut files = Files::new();
    let mut folders = vec![root];
    while let Some(folder) = folders.pop() {
        folders.extend(folder.dirs());
        for file in folder.files() {
            let path = file.path().strip_prefix(root.path());
            let path = Path::new(to).join(path.expect("it is in the folder"));
            files.push((path, file.contents().to_vec()));
        }
    }
    files
}
