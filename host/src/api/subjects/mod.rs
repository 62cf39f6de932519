//! Pseudonyms, by which the feed tells of erasures, and the views of erasing a person.

pub use stateward_engine::operations::subjects::{
    HeldBack, HeldContact, HeldDelivery, HeldInstance, Inventory as SubjectView, Remaining,
    Report as ErasureReport,
};
use stateward_rules::normal_text;

use crate::{Instance, Tenant};

impl Tenant {
    /// What the feed will give if the person with this value is erased. It is the same for every
    /// spelling of an address, and does not depend on anything being held about them.
    ///
    /// ```no_run
    /// # async fn example(acme: stateward::Tenant) -> stateward::Result<()> {
    /// // Store it with your own record of Ann.
    /// let pseudonym = acme.subject_pseudonym("ann@example.com");
    ///
    /// let request = stateward::JobRequest::erase_subject("ann@example.com", false);
    /// let held = acme.jobs().dry_run(&request).await?;
    /// println!("{} instances", held.total);
    /// let job = acme.jobs().start(&request).await?;
    /// # Ok(()) }
    /// ```
    pub fn subject_pseudonym(&self, value: &str) -> String {
        self.contact_pseudonym(&normal_text(value))
    }

    /// What the feed and the audit trail give for the contact with exactly this key.
    pub fn contact_pseudonym(&self, key: &str) -> String {
        hex::encode(self.engine.store().contact_pseudonym(&self.name, key))
    }
}

impl Instance {
    /// What the feed and the audit trail give for this instance, whether or not it exists.
    pub fn pseudonym(&self) -> String {
        hex::encode(self.tenant.engine.store().instance_pseudonym(&self.address))
    }
}
