//! Setting single sign-on up, through the API and the command line.

use super::*;

fn least() -> Value {
    json!({"issuer": "https://id.acme.example", "client_id": "stateward"})
}

#[tokio::test]
async fn an_issuer_and_a_client_id_are_enough() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let anybody = acme.without_token();
    let absent = json!({"sign_in_url": null});
    for path in ["sso/status", "/v1/tenants/nobody/sso/status"] {
        assert_eq!(anybody.get(path).await.ok(), absent);
    }
    acme.get("sso").await.problem(404, "not_found");
    assert_refused(&anybody.get("sso/sign-in").await, 404, "no single sign-on");

    let stored = acme.put("sso", least()).await;
    let base = format!("http://{}/v1/tenants/acme/sso", host.address());
    let defaults = json!({
        "issuer": "https://id.acme.example", "client_id": "stateward", "client_secret": null,
        "scopes": ["email", "profile"], "subject_claim": "email", "groups_claim": "groups",
        "roles": {}, "session_lifetime": "8h", "redirect_url": format!("{base}/callback"),
        "warnings": ["nobody can get in yet; give a group `roles`, or add people"],
    });
    assert_eq!(stored.ok(), defaults);
    let status = anybody.get("sso/status").await.ok();
    assert_eq!(status, json!({"sign_in_url": format!("{base}/sign-in")}));
    let operator = acme.member("dana", &["operate"]).await;
    operator.get("sso").await.problem(403, "forbidden");

    change(&acme, json!({"session_lifetime": "1h"})).await;
    for method in [Method::PUT, Method::DELETE] {
        let request = acme.request(method, "sso").json(&least());
        let stale = request.header("if-match", stored.header("etag").unwrap());
        Answer::to(stale).await.problem(412, "precondition_failed");
    }
    acme.delete("sso").await.expect(204);
    assert_eq!(anybody.get("sso/status").await.ok(), absent);
    let mut actions = column(&acme.items("audit?resource=sso").await, "/action");
    actions.sort();
    assert_eq!(actions, ["delete", "put", "put"]);
}

#[tokio::test]
async fn bad_settings_are_refused_with_their_cause() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    for (settings, cause) in [
        (json!({"issuer": "http://id.acme.example"}), "https://"),
        (json!({"issuer": "id.acme.example"}), "https://"),
        (json!({"issuer": "https://id.acme.example?x"}), "query"),
        (
            json!({"issuer": "https://id.acme.example/.well-known/x"}),
            "before",
        ),
        (json!({"client_id": ""}), "`client_id`"),
        (json!({"client_secret": "user:value"}), "not its value"),
        (json!({"scopes": ["email profile"]}), "one scope"),
        (json!({"roles": {"finance": ["approve"]}}), "operate"),
        (json!({"session_lifetime": "31d"}), "30d"),
        (json!({"session_lifetime": "0s"}), "1s"),
        (json!({"subject_clam": "sub"}), "subject_claim"),
    ] {
        let answer = acme.put("sso", merged(least(), settings)).await;
        assert_mentions(&answer.problem(422, "invalid")["detail"], &[cause]);
    }
    acme.get("sso").await.expect(404);
}

#[tokio::test]
async fn a_secret_goes_only_to_the_issuer_that_it_was_given_for() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let provider = Endpoint::start().await;
    let url = provider.config(json!({}))["url"].take();
    let issuer = url::Url::parse(text(&url)).unwrap().origin();
    let issuer = issuer.ascii_serialization();
    acme.put("secrets/pay", json!({"value": "sk-live"}))
        .await
        .ok();
    let connector = provider.config(json!({"headers": {"authorization": "{secret:pay}"}}));
    acme.put("connectors/payments", connector).await.ok();

    let settings = json!({"issuer": issuer, "client_secret": "pay"});
    let view = acme.put("sso", merged(least(), settings)).await.ok();
    assert_mentions(&view["warnings"], &["given for another origin"]);
    let begun = acme.without_token().get("sso/sign-in").await;
    assert_refused(&begun, 409, "given for another origin");

    let view = change(&acme, json!({"client_secret": "oidc"})).await;
    assert_mentions(&view["warnings"], &["`oidc` is not set"]);
    let secret = acme.put("secrets/oidc", json!({"value": "s3cret"})).await;
    assert_eq!(
        secret.ok()["origins"],
        json!([format!("sign-in at {issuer}")])
    );
    let view = change(&acme, json!({"issuer": format!("{issuer}/other")})).await;
    assert_mentions(&view["warnings"], &["given for another origin"]);
}

#[tokio::test]
async fn the_public_url_is_given_or_is_a_loopback_address() {
    let setup = Setup::fresh().await;
    for url in [
        "flows.example",
        "ftp://flows.example",
        "https://u:p@flows.example",
        "https://flows.example/?x",
    ] {
        let refusal = setup.clone().flag("--public-url", url).refusal().await;
        assert_mentions(refusal, &["public URL", "https://"]);
    }
    let host = setup.env("STATEWARD_PUBLIC_URL", "http://Flows.example/a//");
    let host = host.start().await;
    let view = host.tenant("a b").await.put("sso", least()).await.ok();
    let callback = "http://flows.example/a/v1/tenants/a%20b/sso/callback";
    assert_eq!(view["redirect_url"], callback);
    assert_mentions(&view["warnings"], &["use https://"]);

    let database = Database::fresh().await;
    let embedded = database.builder().start().await.unwrap();
    let acme = embedded.tenant("acme");
    acme.put(None).await.unwrap();
    let settings = stateward::SsoSettings::new("https://id.acme.example", "stateward");
    let view = acme.put_sso(settings).await.unwrap();
    assert_eq!((embedded.public_url(), view.redirect_url), (None, None));
    assert_mentions(&view.warnings[0], &["--public-url"]);
    embedded.shutdown().await;
}

#[tokio::test]
async fn the_command_sets_it_up_changes_it_and_turns_it_off() {
    let Some(company) = Company::start().await else {
        return;
    };
    let host = Host::start().await;
    let run = async |line: &str, code: i32| {
        let mut command = host.cli("acme");
        let ran = command.args(line.split(' ')).output().await.unwrap();
        let said = String::from_utf8([ran.stdout, ran.stderr].concat()).unwrap();
        assert_eq!(ran.status.code(), Some(code), "{said}");
        said
    };
    assert_mentions(run("sso set --client-id x", 2).await, &["--issuer"]);
    let callback = format!("http://{}/v1/tenants/acme/sso/callback", host.address());
    let client = company.register(&callback, "client_secret_basic").await;
    let line = format!(
        "sso set --issuer {} --client-id {} --secret oidc --role finance=operate,send --role cn=it=admin",
        company.origin,
        text(&client["client_id"])
    );
    assert_mentions(run(&line, 0).await, &[&callback, "`oidc` is not set"]);
    let acme = host.tenant("acme").await;
    let secret = json!({"value": client["client_secret"]});
    acme.put("secrets/oidc", secret).await.ok();
    assert_mentions(run("sso test", 0).await, &["1 key", "/oauth2/authorize"]);

    assert_mentions(run("sso", 0).await, &["cn=it", "send, operate"]);
    run("sso set --role cn=it= --session-lifetime 1h", 0).await;
    let view = acme.get("sso").await.ok();
    assert_eq!(view["roles"], json!({"finance": ["send", "operate"]}));
    let dana = company.signed_in(&acme, DANA, &["finance"]).await;
    let expiry = json!({"session_expires_at": host.now().await + span("1h")});
    assert_has(&dana.whoami(&host).await.ok(), expiry);

    run("sso off", 0).await;
    dana.assert_signed_out(&host).await;
    assert_mentions(run("sso", 3).await, &["stateward sso set"]);
}
