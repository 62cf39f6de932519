//! `T/links`.

use crate::harness::*;

#[tokio::test]
async fn settings_have_defaults_and_a_tag_and_their_changes_are_audited() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let defaults = json!({"valid_for": "4d", "require_sign_in": false});
    let first = acme.get("links").await;
    assert_eq!(first.ok(), defaults);
    let put_if_unchanged = || {
        let request = acme.request(Method::PUT, "links");
        let request = request.header("if-match", first.header("etag").unwrap());
        Answer::to(request.json(&json!({"require_sign_in": true})))
    };
    let strict = json!({"valid_for": "4d", "require_sign_in": true});
    assert_eq!(put_if_unchanged().await.ok(), strict);
    put_if_unchanged().await.problem(412, "precondition_failed");

    for (wrong, hint) in [
        (json!({"valid_for": "0s"}), "more than 0s"),
        (json!({"valid_for": "31d"}), "at most 30d"),
        (json!({"require_signin": true}), "`require_sign_in`"),
    ] {
        let problem = acme.put("links", wrong).await.problem(422, "invalid");
        assert_mentions(&problem["detail"], &[hint]);
    }
    assert_eq!(acme.get("links").await.ok(), strict);

    acme.delete("links").await.expect(204);
    assert_eq!(acme.get("links").await.ok(), defaults);
    let trail = acme.items("audit?resource=links").await;
    assert_eq!(column(&trail, "/action"), ["put", "delete"]);
}
