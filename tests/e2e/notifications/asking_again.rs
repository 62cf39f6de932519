//! Someone who has been told is told again when the first mail is of no more use.

use super::*;

#[tokio::test]
async fn an_approver_whose_approval_has_expired_gets_a_new_mail() {
    let office = Office::telling(json!({})).await;
    let task = office.refund("1").await;
    office.settle().await;
    office.approve("dana", &task).await;
    office.host.advance("31d").await;
    office.settle().await;
    assert_eq!(office.mails_to("dana").len(), 2);
    assert_eq!(office.mails_to("lee").len(), 1);
}

#[tokio::test]
async fn a_person_whose_links_have_died_gets_one_that_works() {
    let office = Office::telling(json!({})).await;
    office.refund("1").await;
    let status = async |link: &str| {
        let path = link.find("/link/").map(|at| &link[at..]).unwrap();
        office.host.without_token().get(path).await.status
    };
    let last_link = async || {
        office.pass("1h").await;
        links(office.mails_to("dana").last().unwrap()).remove(0)
    };
    let usual = json!({"groups": ["finance"]});
    for meanwhile in [
        json!({"roles": ["read"]}),
        json!({"email": "d@shop.example"}),
    ] {
        let old = last_link().await;
        office.hire("dana", merged(usual.clone(), meanwhile)).await;
        office.hire("dana", usual.clone()).await;
        assert_eq!(status(&old).await, 403);
        assert_eq!(status(&last_link().await).await, 200);
    }
}
