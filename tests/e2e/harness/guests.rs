//! Builds the workspace's guests when a test first needs one, and dresses up the puppet.

use std::{collections::BTreeMap, path::Path, process::Command, sync::OnceLock};

use serde_json::{Value, json};

use super::merged;

/// `./demo` builds three of these, and the control plane's test one. They share this build as long
/// as no guest turns on a feature of a dependency that the SDK does not.
const GUESTS: [&str; 8] = [
    "appointment",
    "billing",
    "counter",
    "inbox-agent",
    "invoice",
    "order",
    "puppet",
    "refund",
];

/// The component of a package in this workspace, such as `invoice`.
pub fn guest(package: &str) -> &'static [u8] {
    static BUILT: OnceLock<BTreeMap<&str, Vec<u8>>> = OnceLock::new();
    let built = BUILT.get_or_init(build).get(package);
    built.unwrap_or_else(|| panic!("{package} is not one of {GUESTS:?}"))
}

/// In one run of cargo, so that the guests' dependencies get the same features and are built once.
fn build() -> BTreeMap<&'static str, Vec<u8>> {
    let target = Path::new(env!("CARGO_TARGET_TMPDIR")).parent().unwrap();
    let mut cargo = Command::new(env!("CARGO"));
    cargo
        .args(["build", "--locked", "--profile", "guest"])
        .args(["--target", "wasm32-wasip2"])
        .args(GUESTS.map(|package| format!("--package={package}")))
        .arg("--target-dir")
        .arg(target)
        .current_dir(env!("CARGO_MANIFEST_DIR"));
    // Flags for the host, such as those for coverage, do not suit Wasm.
    let built = cargo
        .env_remove("RUSTFLAGS")
        .env_remove("CARGO_ENCODED_RUSTFLAGS")
        .output()
        .unwrap();
    assert!(
        built.status.success(),
        "cannot build the guests:\n{}",
        String::from_utf8_lossy(&built.stderr)
    );
    let folder = target.join("wasm32-wasip2/guest");
    let components = GUESTS.map(|package| {
        let file = folder.join(package.replace('-', "_") + ".wasm");
        (package, std::fs::read(file).unwrap())
    });
    components.into()
}

/// A guest that does as it is told. An event's data is its script, unless [`Puppet::on`] gave one
/// for its type; `tests/guests/puppet/src/script.rs` lists what a script can say.
///
/// A host must compile each different puppet once, so prefer the standard one, scripted by its
/// events.
#[derive(Clone)]
pub struct Puppet {
    definition: Value,
    scripts: Value,
    start_up: Option<&'static str>,
}

impl Puppet {
    /// With this definition. A JSON string stands for the definition's very text.
    pub fn new(definition: Value) -> Self {
        Self {
            definition,
            scripts: json!({}),
            start_up: None,
        }
    }

    /// The event `go` leads from any of `a`, `b` and `c` to any other, or to the final `done`. It
    /// may read `orders` and `policies`, set the timer `tick`, and declare `send` on `mail`, which
    /// is valid everywhere. `/revised` raises the revision.
    pub fn standard() -> Self {
        Self::new(json!({
            "format": 1,
            "initial": "a",
            "states": {"a": {}, "b": {}, "c": {}, "done": {"final": true}},
            "revised_by": ["/revised"],
            "sources": ["orders", "policies"],
            "effects": {"send": {"connector": "mail", "valid_in": "*"}},
            "edges": [
                {"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": ["send"]},
                {
                    "from": "*",
                    "on": "timer:tick",
                    "to": ["a", "b", "c", "done"],
                    "effects": ["send"],
                },
            ],
        }))
    }

    /// Merges `patch` into the definition; null removes a member.
    pub fn with(self, patch: Value) -> Self {
        Self {
            definition: merged(self.definition, patch),
            ..self
        }
    }

    /// Unlike [`Self::with`], it keeps the schema's nulls.
    pub fn event_schema(mut self, event_type: &str, schema: Value) -> Self {
        self.definition["events"][event_type]["schema"] = schema;
        self
    }

    /// Adds an edge, in place of any with the same `from` and `on`.
    pub fn edge(mut self, edge: Value) -> Self {
        let edges = self.definition["edges"].as_array_mut().unwrap();
        edges.retain(|old| (&old["from"], &old["on"]) != (&edge["from"], &edge["on"]));
        edges.push(edge);
        self
    }

    /// Removes the edges on this event type.
    pub fn without(mut self, event_type: &str) -> Self {
        self.definition["edges"]
            .as_array_mut()
            .unwrap()
            .retain(|edge| edge["on"] != event_type);
        self
    }

    /// Follows `script` on each event of this type. By default it stays put on the host's events.
    pub fn on(mut self, event_type: &str, script: Value) -> Self {
        self.scripts[event_type] = script;
        self
    }

    /// Prints, reads, misbehaves or panics as `script` says before it gives its definition.
    pub fn on_describe(self, script: Value) -> Self {
        self.on(":describe", script)
    }

    /// Never finishes being instantiated.
    pub fn spinning_at_start_up(self) -> Self {
        self.also_instantiating("(module (func $spin (loop (br 0))) (start $spin))")
    }

    /// Also holds and instantiates this core module, which is given as text and imports nothing.
    pub fn also_instantiating(self, module: &'static str) -> Self {
        Self {
            start_up: Some(module),
            ..self
        }
    }

    pub fn wasm(&self) -> Vec<u8> {
        const MARK: &[u8] = b"<the puppet's strings>";
        const ROOM: usize = 32 * 1024;
        let definition = self
            .definition
            .as_str()
            .map_or_else(|| self.definition.to_string(), str::to_owned);
        let strings = format!("{}\0{definition}\0", self.scripts);
        assert!(
            strings.len() <= ROOM,
            "the puppet has room for {ROOM} bytes of scripts and definition"
        );
        let mut wasm = guest("puppet").to_vec();
        let start = wasm
            .windows(MARK.len())
            .position(|window| window == MARK)
            .expect("the puppet's mark");
        wasm[start..][..strings.len()].copy_from_slice(strings.as_bytes());
        if let Some(module) = self.start_up {
            instantiate(&mut wasm, &wat::parse_str(module).unwrap());
        }
        wasm
    }
}

/// Appends to `component` a core module, and an instance of it.
fn instantiate(component: &mut Vec<u8>, module: &[u8]) {
    use wasm_encoder::{
        ComponentSection, ComponentSectionId, InstanceSection, ModuleArg, RawSection,
    };
    let payloads = wasmparser::Parser::new(0).parse_all(component);
    let modules = payloads
        .filter(|payload| matches!(payload, Ok(wasmparser::Payload::ModuleSection { .. })))
        .count();
    RawSection {
        id: ComponentSectionId::CoreModule.into(),
        data: module,
    }
    .append_to_component(component);
    let no_imports: [(&str, ModuleArg); 0] = [];
    InstanceSection::new()
        .instantiate(modules as u32, no_imports)
        .append_to_component(component);
}
