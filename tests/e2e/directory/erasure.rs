//! Erasing a person takes them out of the directory.

use super::*;

async fn erase(by: &Tenant, value: &str) -> Value {
    let job = by.post("jobs", json!({"erase_subject": value})).await;
    let job = format!("jobs/{}", text(&job.json["id"]));
    by.until(&job, json!({"status": "done"})).await["erased"].take()
}

#[tokio::test]
async fn erasing_an_address_removes_its_person_and_leaves_no_trace_of_it() {
    let company = Company::start().await;
    let acme = &company.acme;
    let task = company.hand_to("dana").await;
    let request = json!({"erase_subject": "Dana@Acme.example"});
    let held = acme.post("jobs?dry_run=true", request).await.ok();
    assert_eq!(held["subject"]["people"], json!(["dana"]));

    let erased = erase(acme, "Dana@Acme.example").await;
    assert_has(&erased, json!({"people": 1, "remaining": []}));
    assert_eq!(subjects(acme, "").await, ["lee", "sam"]);
    company.dana.get("tasks").await.expect(401);
    assert_has(&company.task(&task).await, unowned());
    assert!(!company.host.database().holds("dana@acme.example").await);
}

#[tokio::test]
async fn the_audit_trail_keeps_a_subject_and_nobody_removes_themselves_by_an_erasure() {
    let host = Host::start().await;
    let acme = host.tenant("acme").await;
    let ana = "ana@acme.example";
    acme.put(&path(ana), json!({})).await.ok();
    let herself = acme.member(ana, &["admin"]).await;
    let erased = erase(&herself, ana).await;
    assert_eq!(erased["people"], 0);
    assert_mentions(&erased["remaining"], &["person/[erased]"]);

    let erased = erase(&acme, ana).await;
    assert_has(
        &erased,
        json!({"people": 1, "remaining": [{"what": "audit"}]}),
    );
}

#[tokio::test]
async fn a_tenant_that_is_made_again_has_no_people() {
    let Company { host, acme, .. } = Company::start().await;
    acme.delete("").await.expect(204);
    assert!(subjects(&host.tenant("acme").await, "").await.is_empty());
}
