//! Signing in through an identity provider, and its settings.

use super::*;
use crate::sso::Company;

const COMPANY_ACCOUNT: &str = "Sign in with your company account";
const DANA: &str = "dana@acme.example";

async fn start() -> Option<(Browser, Company, Host, Tenant)> {
    let (browser, company, host) = tokio::join!(Browser::start(), Company::start(), Host::start());
    let (mut browser, company) = browser.zip(company)?;
    browser.admit(&company.origin).await;
    let acme = host.tenant("acme").await;
    Some((browser, company, host, acme))
}

/// Fills in the provider's own form.
async fn authorize(browser: &mut Browser, account: &str) {
    browser.sees(&["Authorize Client"]).await;
    let fill = format!("document.querySelector('[name=sub]').value = '{account}'");
    browser.evaluate(&fill).await;
    browser.click("Authorize").await;
}

#[tokio::test]
async fn a_link_to_a_task_leads_through_the_provider_and_back() {
    let Some((mut browser, company, host, acme)) = start().await else {
        return;
    };
    company.connect(&acme, json!({})).await;
    company.employ(DANA, &["finance"]).await;
    let order = acme.deploy("flow", &puppet()).await.instance("1");
    let ask = json!({"kind": "ask", "payload": {"question": "Call the buyer back"}});
    order.apply("go", json!({"effects": [ask]})).await;
    let task = acme.only_task(json!({})).await;

    browser.become_a_phone().await;
    browser.visit(&acme, &page_of(&task)).await;
    browser.sees(&[COMPANY_ACCOUNT]).await;
    browser.assert_fits_its_window().await;
    browser.screenshot("sso-sign-in").await;
    browser.click(COMPANY_ACCOUNT).await;
    authorize(&mut browser, DANA).await;
    browser.sees(&["Call the buyer back"]).await;
    let place = browser.evaluate("location.hash").await;
    assert_eq!(place, format!("#/{}", page_of(&task)));
    assert_eq!(browser.evaluate("document.cookie").await, "");
    browser.click("Assign to me").await;
    acme.only_task(json!({"owner": DANA})).await;

    // The provider's page is the same site, so the browser sends the cookie along.
    browser.switch_to_tab(1).await;
    let leave = format!("setTimeout(() => location.assign('{}'))", company.origin);
    browser.evaluate(&leave).await;
    browser.sees(&["OpenID"]).await;
    let decline = acme.resolve(&format!("tasks/{}/decline", text(&task["id"])));
    let submit = format!(
        r#"new Promise((resolve) => {{
          document.body.innerHTML = '<iframe name="answer"></iframe><form method="post" target="answer">';
          document.querySelector("iframe").onload = () => resolve();
          Object.assign(document.forms[0], {{ action: "http://{}{decline}" }}).submit();
        }})"#,
        host.address()
    );
    browser.evaluate(&submit).await;
    let has_refused = async || host.get("/metrics").await.text.contains("\"403\"");
    eventually("the host refuses the form", has_refused).await;
    acme.only_task(json!({"owner": DANA})).await;

    browser.switch_to_tab(0).await;
    browser.click("Menu").await;
    browser.click("Sign out").await;
    browser.sees(&["Sign in to the console"]).await;
    assert_eq!(browser.evaluate("location.hash").await, "#/acme");
    let sessions = "resources WHERE kind = 'session'";
    assert_eq!(host.database().count(sessions).await, 0);
    browser.reload().await;
    browser.sees(&["Sign in to the console"]).await;
}

#[tokio::test]
async fn someone_without_a_role_is_told_so_and_an_expired_session_asks_again() {
    let Some((mut browser, company, host, acme)) = start().await else {
        return;
    };
    company.connect(&acme, json!({})).await;
    company.employ(DANA, &["sales"]).await;
    browser.visit(&acme, "").await;
    browser.click(COMPANY_ACCOUNT).await;
    browser.click("Continue").await;
    browser.sees(&["There is no single sign-on"]).await;
    browser.fill("Tenant", "acme").await;
    browser.click("Continue").await;
    authorize(&mut browser, DANA).await;
    browser
        .sees(&["You could not be signed in", "has no role in the tenant"])
        .await;
    browser.screenshot("sso-no-role").await;

    company.employ(DANA, &["finance"]).await;
    browser.click("Try again").await;
    authorize(&mut browser, DANA).await;
    browser.sees(&["Overview", DANA]).await;
    host.advance("8h").await;
    browser.visit(&acme, "acme/tasks").await;
    browser.sees(&["has expired", COMPANY_ACCOUNT]).await;
}

#[tokio::test]
async fn an_admin_sets_it_up_tests_it_and_turns_it_off() {
    let Some((mut browser, company, _host, acme)) = start().await else {
        return;
    };
    let admin = acme.member("ada", &["admin"]).await;
    browser.sign_in(&admin, "acme/sso").await;
    browser.click("Set it up…").await;
    browser.fill("Issuer", &company.origin).await;
    browser.fill("Client id", "stateward").await;
    browser.fill("Name of the client secret", "oidc").await;
    browser.fill("Roles by group", "finance").await;
    browser.click("Save").await;
    browser.sees(&["gives no role"]).await;
    browser
        .fill("Roles by group", "finance = operate, send\ncn=it = admin")
        .await;
    browser.screenshot("sso-form").await;
    browser.click("Save").await;
    browser
        .sees(&["/v1/tenants/acme/sso/callback", "is not set"])
        .await;
    browser.screenshot("sso-settings").await;
    let roles = json!({"finance": ["send", "operate"], "cn=it": ["admin"]});
    assert_eq!(acme.get("sso").await.ok()["roles"], roles);

    acme.put("secrets/oidc", json!({"value": "s3cret"}))
        .await
        .ok();
    browser.click("Test").await;
    browser.sees(&["publishes 1 key"]).await;
    browser.click("Edit…").await;
    browser.fill("Session lifetime", "1h").await;
    browser.click("Save").await;
    let edited = json!({"session_lifetime": "1h", "roles": roles});
    acme.until("sso", edited).await;
    browser.loses("Edit single sign-on").await;
    browser.become_a_phone().await;
    browser.assert_fits_its_window().await;
    browser.click("Turn off…").await;
    browser.click("Turn off").await;
    browser.sees(&["Not set up yet"]).await;
    acme.get("sso").await.expect(404);
}
