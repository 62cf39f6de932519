//! Runs in `show` and `history`.

use super::*;
use crate::runs::starting;

#[tokio::test]
async fn show_lists_the_earlier_runs_and_history_names_the_run_of_each_later_step() {
    let (host, _acme, _flow) = deployed(&starting().wasm()).await;
    let refused = run(&host, "send flow k go").await;
    assert_mentions(refused.err, &["has not started", "`begin`"]);
    for state in ["done", "b"] {
        let send = format!(r#"send flow k begin {{"state":"{state}"}}"#);
        run(&host, &send).await.ok();
    }
    let shown = run(&host, "show flow k").await.ok();
    assert_mentions(shown, &["2, since", "EARLIER RUN", "done"]);
    let history = run(&host, "history flow k").await.ok();
    let is_later = history.lines().map(|line| line.contains("run 2"));
    assert_eq!(Vec::from_iter(is_later), [false, false, true]);
}
