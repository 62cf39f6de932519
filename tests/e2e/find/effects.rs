//! `GET T/effects`.

use super::*;

#[tokio::test]
async fn effects_are_listed_across_instances_by_any_filters() {
    let kinds = json!({"effects": {"text": {"connector": "sms", "valid_in": "*"}}});
    let go = json!({"from": "*", "on": "go", "to": ["a", "b", "c", "done"], "effects": ["send", "text"]});
    let wasm = Puppet::standard().with(kinds).edge(go).wasm();
    let (host, acme, flow) = deployed(&wasm).await;
    let second = acme.deploy("second", &wasm).await;
    let mail = acme.connector("mail", json!({})).await;
    mail.script([Reply::status(400)]);
    let declared = [
        (&flow, "1", "send", json!({"status": "failed"})),
        (&second, "2", "text", json!({"reason": "not_configured"})),
        (&flow, "3", "text", json!({"reason": "not_configured"})),
        (&second, "4", "send", json!({"status": "succeeded"})),
        (&flow, "5", "send", json!({"status": "succeeded"})),
    ];
    for (workflow, key, kind, outcome) in declared {
        let instance = workflow.instance(key);
        instance
            .apply("go", json!({"effects": [{"kind": kind}]}))
            .await;
        instance.until_items("effects", json!([outcome])).await;
        host.advance("1s").await;
    }
    let keys = async |query: &str| {
        let effects = acme.items(&format!("effects?limit=2&{query}")).await;
        column(&effects, "/key").concat()
    };
    for (query, expected) in [
        ("", "12345"),
        ("order=newest", "54321"),
        ("status=succeeded", "45"),
        ("status=unknown", ""),
        ("connector=sms", "23"),
        ("connector=fax", ""),
        ("workflow=flow", "135"),
        ("workflow=second&kind=send", "4"),
        ("kind=send&order=newest", "541"),
        ("reason=rejected", "1"),
        ("reason=not_configured&workflow=second", "2"),
        (
            "status=failed&connector=mail&workflow=flow&kind=send&reason=rejected",
            "1",
        ),
        ("status=pending&connector=mail", ""),
    ] {
        assert_eq!(keys(query).await, expected, "{query}");
    }
    let own = flow.instance("1").effects().await[0].clone();
    let mut listed = acme.items("effects?status=failed").await[0].clone();
    let members = listed.as_object_mut().unwrap();
    assert_eq!(members.remove("workflow").unwrap(), "flow");
    assert_eq!(members.remove("key").unwrap(), "1");
    assert_eq!(listed, own);

    let _sms = acme.connector("sms", json!({})).await;
    let sent = json!([{"key": "2"}, {"key": "3"}]);
    acme.until_items("effects?connector=sms&status=succeeded", sent)
        .await;
    assert_eq!(keys("reason=not_configured").await, "");
    flow.instance("3").delete("").await.expect(204);
    assert_eq!(keys("").await, "1245");
    let other = host.tenant("other").await;
    assert_eq!(other.items("effects").await, json!([]));
}

#[tokio::test]
async fn filter_that_cannot_be_meant_is_refused() {
    let (_host, acme, _) = deployed(&Puppet::standard().wasm()).await;
    for (query, hint) in [
        ("connector=maill", "did you mean `mail`?"),
        ("connector=mail&workflow=flwo", "did you mean `flow`?"),
        ("kind=sent", "did you mean `send`?"),
        ("status=faild", "did you mean `failed`?"),
        ("reason=rejectd", "did you mean `rejected`?"),
        ("kind=%00", "NUL"),
        ("cursor=1.2", "`cursor`"),
        ("cursor=1.2.%00", "`cursor`"),
    ] {
        let answer = acme.get(&format!("effects?{query}")).await;
        assert_mentions(&answer.problem(422, "invalid")["detail"], &[hint]);
    }
}
