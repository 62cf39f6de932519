use super::*;

#[tokio::test]
async fn document_gives_each_operation_its_roles_body_and_answers() {
    let document = Host::start()
        .await
        .without_token()
        .get("/openapi.json")
        .await
        .ok();
    let send = &document["paths"]["/v1/tenants/{tenant}/workflows/{workflow}/instances/{key}/events"]
        ["post"];
    assert_eq!(
        column(&send["parameters"], "/name"),
        ["tenant", "workflow", "key", "dry_run", "wait", "until"]
    );
    assert_mentions(&send["description"], &["the role `send`"]);
    assert_eq!(
        send["requestBody"]["content"]["application/json"]["schema"]["required"],
        json!(["id", "type"])
    );
    assert_eq!(
        send["responses"]["202"]["content"]["application/json"]["schema"]["anyOf"],
        json!([
            {"$ref": "#/components/schemas/Sent"},
            {"$ref": "#/components/schemas/WaitedEvent"},
        ])
    );
    let stream = "/v1/tenants/{tenant}/workflows/{workflow}/instances/{key}/stream";
    assert_has(
        &document["paths"][stream]["get"],
        json!({
            "parameters": [{}, {}, {}, {"name": "Last-Event-ID", "in": "header"}],
            "responses": {"200": {"content": {"text/event-stream": {}}}, "422": {}, "429": {}},
        }),
    );

    let written = document.to_string();
    for reference in written
        .split(r##""$ref":"#"##)
        .skip(1)
        .map(|rest| rest.split('"').next().unwrap())
    {
        assert!(document.pointer(reference).is_some(), "{reference}");
    }
    let mut ids = Vec::from_iter(
        written
            .split(r#""operationId":""#)
            .skip(1)
            .map(|rest| rest.split('"').next()),
    );
    let count = ids.len();
    ids.sort_unstable();
    ids.dedup();
    assert_eq!(ids.len(), count);
}

/// `FUZZ_EXAMPLES` sets how many requests each operation gets.
#[tokio::test]
async fn schemathesis_finds_no_server_error_and_no_undocumented_answer() {
    let Some(python) = Python::find() else { return };
    let (host, acme, flow) = deployed(&Puppet::standard().wasm()).await;
    // The workflow's own connector has another name, so nothing is ever sent to a URL that the
    // fuzzer makes up.
    let mail = acme.connector("mail", json!({})).await;
    let orders = acme.source("orders", json!({})).await;
    let verify = json!({"scheme": "hmac-sha256", "secret": "thing"});
    let hook = json!({"verify": verify, "workflow": "flow", "key": {"constant": "1"}, "id": "{body:/id}", "type": "go"});
    for scope in ["/v1/tenants/acme", "/v1"] {
        host.put(&format!("{scope}/sources/thing"), orders.config())
            .await
            .ok();
        host.put(&format!("{scope}/connectors/thing"), mail.config(json!({})))
            .await
            .ok();
        host.put(
            &format!("{scope}/secrets/thing"),
            json!({"value": "s3cret"}),
        )
        .await
        .ok();
    }
    acme.put("hooks/thing", hook).await.ok();
    acme.put("notes/thing", json!({"days": 30})).await.ok();
    acme.put(
        "contacts/1",
        json!({"facts": {"job": {"kind": "role", "value": "baker"}}}),
    )
    .await
    .ok();
    let order = flow.instance("1");
    order
        .send_as(
            "first",
            "go",
            merged(
                sending(),
                json!({
                    "reads": [{"source": "orders"}],
                    "timers": [{"name": "tick", "after_ms": 9}],
                }),
            ),
        )
        .await
        .ok();
    let effects = order
        .until_items("effects", json!([{"status": "succeeded"}]))
        .await;
    order
        .send("go", json!({"fault": "stuck"}))
        .await
        .queued("blocked");
    let token = acme
        .post("tokens", json!({"subject": "dana", "roles": ["read"]}))
        .await
        .ok();
    let ids = json!({
        "effects": effects[0]["id"],
        "events": "first",
        "tokens": token["id"],
        "tasks": acme.only_task(json!({})).await["id"],
    });

    let mut fuzz = python.script("fuzz_api.py");
    let fuzzed = fuzz
        .args([
            &format!("http://{}/openapi.json", host.address()),
            host.token(),
            &ids.to_string(),
        ])
        .output()
        .await
        .unwrap();
    let said = String::from_utf8_lossy(&fuzzed.stdout) + String::from_utf8_lossy(&fuzzed.stderr);
    assert!(fuzzed.status.success(), "{said}");
    println!("{said}");
}
