//! A group as approver, and the approvals that a person loses with their place.

use super::*;

impl Company {
    async fn assert_revoked(&self) {
        let stale = json!([{"status": "stale", "reason": "approval_revoked"}]);
        assert_has(&self.order.effects().await, stale);
        assert!(self.mail.requests().is_empty());
    }

    async fn assert_paid_once(&self) {
        self.host.advance("30m").await;
        let paid = json!([{"status": "succeeded"}]);
        self.order.until_items("effects", paid).await;
        assert_eq!(self.mail.requests().len(), 1);
    }
}

#[tokio::test]
async fn whoever_is_in_the_group_now_may_approve() {
    let company = Company::start().await;
    let sam = company.acme.member("sam", &["operate"]).await;
    let task = company.propose("pay").await;
    assert_eq!(task["approvers"], json!(["group:finance"]));
    company.put("dana", &[]).await;
    for outsider in [&sam, &company.dana, &company.acme] {
        approve(outsider, &task).await.problem(403, "not_yours");
    }
    company.put("sam", &["finance"]).await;
    approve(&sam, &task).await.ok();
    company.assert_paid_once().await;
}

#[tokio::test]
async fn the_first_of_two_approvals_goes_with_its_approver() {
    let company = Company::start().await;
    let task = company.propose("pay_large").await;
    assert_eq!(approve(&company.dana, &task).await.ok()["needs"], 1);
    assert_eq!(company.remove("dana").await["reopened_tasks"], 1);
    let again = json!({"status": "open", "needs": 2, "approvals": []});
    assert_has(&company.task(&task).await, again);

    assert_eq!(approve(&company.lee, &task).await.ok()["status"], "open");
    company.put("sam", &["finance"]).await;
    let sam = company.acme.member("sam", &["operate"]).await;
    approve(&sam, &task).await.ok();
    company.assert_paid_once().await;
}

#[tokio::test]
async fn the_first_of_two_approvals_goes_with_the_group_and_does_not_come_back() {
    let company = Company::start().await;
    let task = company.propose("pay_large").await;
    approve(&company.dana, &task).await.ok();
    assert_eq!(company.put("dana", &[]).await["reopened_tasks"], 1);
    company.put("dana", &["finance"]).await;
    assert_eq!(approve(&company.lee, &task).await.ok()["needs"], 1);
    approve(&company.dana, &task).await.ok();
    company.assert_paid_once().await;
}

#[tokio::test]
async fn an_unsent_effect_goes_stale_once_its_approver_is_removed_even_if_they_are_put_back() {
    let company = Company::start().await;
    let task = company.propose("pay").await;
    approve(&company.dana, &task).await.ok();
    // Otherwise the gate may be the one that stops it.
    let waiting = json!([{"reason": "not_before"}]);
    company.order.until_items("effects", waiting).await;
    assert_eq!(company.remove("dana").await["stale_effects"], 1);
    company.put("dana", &["finance"]).await;
    company.assert_revoked().await;
}

#[tokio::test]
async fn an_unsent_effect_goes_stale_once_its_approver_leaves_the_group_even_if_they_rejoin() {
    let company = Company::start().await;
    let task = company.propose("pay_large").await;
    approve(&company.dana, &task).await.ok();
    approve(&company.lee, &task).await.ok();
    company.put("lee", &[]).await;
    company.put("lee", &["finance"]).await;
    company.assert_revoked().await;
}

#[tokio::test]
async fn an_approver_who_leaves_the_group_still_counts_by_their_name() {
    let company = Company::start().await;
    let task = company.propose("pay_named").await;
    approve(&company.dana, &task).await.ok();
    assert_eq!(company.put("dana", &[]).await["stale_effects"], 0);
    company.assert_paid_once().await;
}

#[tokio::test]
async fn losing_operate_revokes_an_approval_and_warns_of_a_token() {
    let company = Company::start().await;
    let task = company.propose("pay_any").await;
    approve(&company.dana, &task).await.ok();
    let reader = json!({"groups": ["finance"], "roles": ["read"]});
    let change = company.acme.put("people/dana", reader).await.ok();
    assert_mentions(&change["warnings"], &["can still act", "token"]);
    company.assert_revoked().await;
}

#[tokio::test]
async fn an_approval_from_before_they_were_a_person_goes_with_them() {
    let company = Company::without_people().await;
    let task = company.propose("pay_any").await;
    approve(&company.dana, &task).await.ok();
    company.put("dana", &[]).await;
    company.remove("dana").await;
    company.assert_revoked().await;
}

#[tokio::test]
async fn an_approval_outlasts_the_changes_that_it_does_not_rest_on() {
    let company = Company::start().await;
    company.put("dana", &["finance", "eu"]).await;
    let task = company.propose("pay_large").await;
    approve(&company.dana, &task).await.ok();
    let moved = json!({"email": "d@acme.example", "groups": ["finance", "us"], "roles": ["admin"]});
    let change = company.acme.put("people/dana", moved).await.ok();
    assert_eq!(change["reopened_tasks"], 0);
    approve(&company.lee, &task).await.ok();
    company.remove("sam").await;
    company.assert_paid_once().await;
}
