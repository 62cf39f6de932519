//! Headless Chromium, through `tests/browser/driver.js`. Any script error, breach of the content
//! security policy, request to another host or write without a precondition fails the test.
//! A test begins with `let Some(mut
//! browser) = Browser::start().await else { return };`.

use std::{
    env, fs,
    path::{Path, PathBuf},
    process::Stdio,
};

use serde::Serialize;
use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader, Lines},
    process::{ChildStdin, ChildStdout, Command},
};

use crate::harness::*;

const TOOLS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/browser");

/// The driver closes the browser and exits when its input ends, however the test does.
pub struct Browser {
    input: ChildStdin,
    output: Lines<BufReader<ChildStdout>>,
    is_phone: bool,
}

/// How a change goes astray.
#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// It never reaches the host.
    Request,
    /// The host makes it, and the connection breaks.
    Answer,
    /// The host makes it, and a proxy answers 504.
    Gateway,
    /// The host makes it, and the browser gets the answer to a repetition.
    Repeat,
    /// The host makes it, and nothing gets through until [`Browser::reconnect`].
    Connection,
}

impl Browser {
    /// Without Chromium or the driver's packages it says that the test is skipped, or fails it if
    /// `CI` is `true`.
    pub async fn start() -> Option<Self> {
        let tools = Path::new(TOOLS);
        let is_installed = fs::read(tools.join("node_modules/.installed")).ok()
            == fs::read(tools.join("package-lock.json")).ok();
        let Some(chromium) = chromium().filter(|_| is_installed) else {
            skip(
                "it needs a browser; install Node.js 20 and chromium (or set CHROMIUM), and run \
                 ./test",
            );
            return None;
        };
        let mut node = Command::new("node");
        node.arg(tools.join("driver.js"))
            .arg(chromium)
            .arg(PATIENCE.as_millis().to_string());
        let mut driver = node
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let mut output = BufReader::new(driver.stdout.take().unwrap()).lines();
        patiently("the browser starts", output.next_line())
            .await
            .unwrap()
            .expect("the browser did not start");
        Some(Self {
            input: driver.stdin.take().unwrap(),
            output,
            is_phone: false,
        })
    }

    async fn run(&mut self, command: Value) -> Value {
        self.input
            .write_all(format!("{command}\n").as_bytes())
            .await
            .unwrap();
        let line = self
            .output
            .next_line()
            .await
            .unwrap()
            .expect("the driver has ended");
        let mut answer: Value = serde_json::from_str(&line).unwrap();
        let faults = column(&answer["faults"], "");
        assert!(faults.is_empty(), "{command}: {}", faults.join("\n"));
        answer["value"].take()
    }

    pub async fn open(&mut self, server: &Client, path: &str) {
        self.run(json!([
            "open",
            format!("http://{}{path}", server.address())
        ]))
        .await;
    }

    /// Lets the browser go to another origin too, such as an identity provider's.
    pub async fn admit(&mut self, origin: &str) {
        self.run(json!(["admit", origin])).await;
    }

    /// Opens the console at `#/PAGE`, and signs in with the client's token.
    pub async fn sign_in(&mut self, person: &Client, page: &str) {
        self.open(person, &format!("/console#/{page}")).await;
        self.enter(person.token()).await;
        self.loses("Sign in to the console").await;
    }

    /// Goes to `#/PAGE` as whoever is signed in.
    pub async fn visit(&mut self, server: &Client, page: &str) {
        self.open(server, &format!("/console#/{page}")).await;
    }

    pub async fn enter(&mut self, token: &str) {
        self.fill("Token", token).await;
        self.click("Sign in").await;
    }

    /// Goes to a tab, counted from 0. The first number that is not in use opens one.
    pub async fn switch_to_tab(&mut self, number: usize) {
        self.run(json!(["tab", number])).await;
    }

    /// Saves the page light, dark and on a phone, if `STATEWARD_SCREENSHOTS` names a folder.
    pub async fn screenshot(&mut self, name: &str) {
        if let Some(folder) = env::var_os("STATEWARD_SCREENSHOTS") {
            let size = if self.is_phone { "narrow-" } else { "" };
            let stem = Path::new(&folder).join(format!("{size}{name}"));
            self.run(json!(["screenshots", stem])).await;
        }
    }

    pub async fn reload(&mut self) {
        self.run(json!(["reload"])).await;
    }

    /// The first button, link or checkbox with exactly this name.
    pub async fn click(&mut self, name: &str) {
        self.run(json!(["click", name])).await;
    }

    pub async fn double_click(&mut self, name: &str) {
        self.run(json!(["doubleClick", name])).await;
    }

    /// Clicks, and keeps the change that follows from reaching the host until [`Self::release`].
    pub async fn click_and_hold(&mut self, name: &str) {
        self.run(json!(["clickAndHold", name])).await;
    }

    pub async fn release(&mut self) {
        self.run(json!(["release"])).await;
    }

    /// The middle of a control, in the window.
    pub async fn place_of(&mut self, name: &str) -> Value {
        self.run(json!(["placeOf", name])).await
    }

    /// Clicks at a place, or taps on a phone, and does so again as soon as `text` appears. Returns
    /// the name of the control that was there for the second press.
    pub async fn press_twice(&mut self, place: &Value, text: &str) -> Value {
        self.run(json!(["pressTwice", place, self.is_phone, text]))
            .await
    }

    /// Like [`Self::press_twice`], with [`Self::release`] in place of the first press.
    pub async fn release_and_press(&mut self, place: &Value, text: &str) -> Value {
        self.run(json!(["releaseAndPress", place, self.is_phone, text]))
            .await
    }

    /// Holds a key down, so that it repeats as soon as `text` appears.
    pub async fn hold_key(&mut self, key: &str, text: &str) {
        self.run(json!(["strikeTwice", key, true, text])).await;
    }

    /// Strikes a key, and does so again as soon as `text` appears.
    pub async fn strike_twice(&mut self, key: &str, text: &str) {
        self.run(json!(["strikeTwice", key, false, text])).await;
    }

    pub async fn lose_next_change(&mut self, loss: Loss) {
        self.run(json!(["loseNextChange", loss])).await;
    }

    pub async fn reconnect(&mut self) {
        self.run(json!(["setOffline", false])).await;
    }

    /// Clicks, and returns the file that this downloads.
    pub async fn download(&mut self, name: &str) -> String {
        text(&self.run(json!(["download", name])).await).to_owned()
    }

    /// What the field holds now.
    pub async fn entered(&mut self, label: &str) -> String {
        text(&self.run(json!(["entered", label])).await).to_owned()
    }

    pub async fn unfold(&mut self, summary: &str) {
        self.run(json!(["unfold", summary])).await;
    }

    pub async fn fill(&mut self, label: &str, text: &str) {
        self.run(json!(["fill", label, text])).await;
    }

    pub async fn choose(&mut self, label: &str, option: &str) {
        self.run(json!(["choose", label, option])).await;
    }

    pub async fn upload(&mut self, label: &str, bytes: &[u8]) -> tempfile::NamedTempFile {
        let file = tempfile::NamedTempFile::with_suffix(".wasm").unwrap();
        fs::write(&file, bytes).unwrap();
        self.run(json!(["upload", label, file.path()])).await;
        file
    }

    pub async fn press(&mut self, keys: &[&str]) {
        for key in keys {
            self.run(json!(["press", key])).await;
        }
    }

    /// Types into whatever has the focus.
    pub async fn write(&mut self, text: &str) {
        self.run(json!(["type", text])).await;
    }

    pub async fn become_a_phone(&mut self) {
        self.is_phone = true;
        self.run(json!(["resize", 360, 740])).await;
    }

    /// Waits until each text is visible, in any letter case.
    pub async fn sees(&mut self, texts: &[&str]) {
        for text in texts {
            self.run(json!(["sees", text])).await;
        }
    }

    /// Waits until the text is not visible.
    pub async fn loses(&mut self, text: &str) {
        self.run(json!(["loses", text])).await;
    }

    /// The text of each element that matches now.
    pub async fn texts(&mut self, selector: &str) -> Vec<String> {
        column(&self.run(json!(["texts", selector])).await, "")
    }

    pub async fn evaluate(&mut self, expression: &str) -> Value {
        self.run(json!(["evaluate", expression])).await
    }

    pub async fn assert_fits_its_window(&mut self) {
        assert_eq!(
            self.evaluate("document.documentElement.scrollWidth - innerWidth")
                .await,
            0
        );
    }
}

fn chromium() -> Option<PathBuf> {
    let folders = Vec::from_iter(env::split_paths(&env::var_os("PATH").unwrap_or_default()));
    let names = ["chromium", "chromium-browser", "google-chrome"];
    let mut installed = names
        .iter()
        .flat_map(|name| folders.iter().map(move |folder| folder.join(name)));
    env::var_os("CHROMIUM")
        .map(PathBuf::from)
        .or_else(|| installed.find(|path| path.is_file()))
}
