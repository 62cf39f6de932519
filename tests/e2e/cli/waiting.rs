//! `--wait` and `--until`, and following an instance.

use super::*;

#[tokio::test]
async fn send_waits_and_the_exit_code_says_how_that_ended() {
    let (host, _acme, workflow) = start().await;
    let send = "send w k go --id first --wait 5m --until b,c";
    let pay = async {
        workflow.instance("k").reaches(json!({"state": "a"})).await;
        let script = json!({"state": "b", "data": {"paid": 1}});
        workflow.instance("k").apply("go", script).await;
    };
    let (sent, _) = tokio::join!(run(&host, send), pay);
    assert_mentions(sent.ok(), &["state `b`", r#"{"paid":1}"#, "Reached `b`."]);
    assert_mentions(
        run(&host, "show w k --wait 5m --until b").await.ok(),
        &["b, since", "Reached `b`."],
    );

    let late = run(&host, "send w k go --wait 20ms --until c --json").await;
    let late = late.fails(7, &["did not reach `c`: the time ran out", "--id cli-"]);
    assert_has(
        &serde_json::from_str(&late.out).unwrap(),
        json!({"outcome": "applied", "reached": false, "stopped": "timeout"}),
    );
    let late = run(&host, "show w k --wait 20ms --until c").await;
    assert_mentions(late.fails(7, &["ran out"]).out, &["b, since"]);
    let closed = run(&host, r#"send w k go {"state":"done"} --wait 5m --until c"#).await;
    closed.fails(4, &["became final"]);

    for line in [
        "send w k go --wait 1s",
        "send w k go --until b",
        "send w k go --wait 1s --until b --dry-run",
        "show w --wait 1s --until b",
    ] {
        run(&host, line).await.fails(2, &["--"]);
    }
}

#[tokio::test]
async fn following_a_history_listens_to_the_stream() {
    let (host, _acme, workflow) = start().await;
    let order = workflow.instance("k");
    order.apply("go", json!({})).await;
    let finish = async {
        host.until_waiters(1).await;
        order.apply("go", json!({"state": "done"})).await;
    };
    let (followed, ()) = tokio::join!(run(&host, "history w k --follow"), finish);
    assert_mentions(followed.ok(), &["a -> done"]);
}
