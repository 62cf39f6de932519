//! Builds a request and reads its evidence again, before anything is recorded.

use stateward_base::Result;
use stateward_connect::connector::Prepared;
use stateward_rules::{Cause, CheckResult, Evidence, Reason, name::quote};
use stateward_store::Kind;

use super::context::{Dispatch, Target};
use crate::catalog::Config;

impl Dispatch<'_> {
    /// The request, if the evidence holds. Preparing may be slow, so the evidence is read after it.
    pub(super) async fn prepare_and_check<'a>(
        &self,
        target: Target<'a>,
        evidence: &[Evidence],
    ) -> Result<Prepared<'a>, CheckResult> {
        if self.permit.is_crowded()
            && let Some(slow) = evidence
                .iter()
                .find(|piece| target.config.quota.reads.has_queue(&piece.source))
        {
            let detail = format!(
                "the source {} is slow, and many effects wait for it",
                quote(&slow.source)
            );
            return Err(CheckResult::Unavailable(
                Cause::SourceUnavailable
                    .because(detail)
                    .about(&Kind::Source.path(&slow.source)),
            ));
        }
        self.limits(target).check_room().await?;
        let prepared = self.prepare(target).await;
        let records = evidence.iter().map(|piece| (&*piece.source, &*piece.key));
        let facts = target.context.facts.fetch_all(records.collect()).await;
        match Evidence::first_changed(evidence, facts) {
            Ok(Some(changed)) => Err(CheckResult::Changed(changed)),
            Ok(None) => prepared,
            Err(unreadable) => prepared.and(Err(CheckResult::Unavailable(unreadable))),
        }
    }

    async fn prepare<'a>(
        &self,
        Target {
            config,
            driver,
            context,
            message,
            ..
        }: Target<'a>,
    ) -> Result<Prepared<'a>, CheckResult> {
        if context.details.attach.is_empty() || driver.takes_attachments() {
            let prepared = driver.prepare(context).await;
            let prepared = prepared.map_err(|result| self.count_outage(config, result))?;
            return Ok(match message {
                Some(message) => message.hiding_links(prepared),
                None => prepared,
            });
        }
        Err(CheckResult::Unsendable(format!(
            "it has `attach`, which only a `model` connector can use, and {} is not one; read the \
             facts in the step, and put what is to be sent in the payload",
            quote(self.connector)
        )))
    }

    /// A token endpoint that is down stops the connector as its provider would, though no attempt
    /// is made.
    fn count_outage(&self, config: &Config, result: CheckResult) -> CheckResult {
        match (result, self.breaker(config)) {
            (CheckResult::Unavailable(reason), Some(breaker))
                if reason.code == Cause::ConnectorUnavailable =>
            {
                let call = breaker.admit(config.epoch, &self.id.0);
                let paused = call.map_or(true, |call| call.failed(&reason.detail));
                CheckResult::Unavailable(Reason {
                    code: Cause::NotConfigured,
                    paused,
                    ..reason
                })
            }
            (result, _) => result,
        }
    }
}
