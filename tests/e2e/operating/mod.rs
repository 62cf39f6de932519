//! A host on a machine and a database that are not at their best, with clients that ask for too much.

mod cluster;
mod format;

use crate::harness::*;

/// Waits until `/readyz` fails for a cause that has these words, and returns all that it says.
async fn until_unready(host: &Host, words: &str) -> String {
    let mut said = String::new();
    eventually(&format!("/readyz says {words:?}"), async || {
        let answer = host.without_token().get("/readyz").await;
        said = answer.text;
        answer.status == 503 && said.contains(words)
    })
    .await;
    said
}

async fn until_ready(host: &Host) {
    host.until("/readyz", json!({"status": "ok"})).await;
}
