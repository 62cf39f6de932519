//! Uploading a component, and making it a workflow's active version.

use bytes::Bytes;
use stateward_engine::operations::{
    deploy::{Activated, DeployOptions, Deployment},
    schedules,
};
use tokio::sync::OwnedSemaphorePermit;

use crate::{Result, ShadowVersion, Workflow, WorkflowView};

impl Workflow {
    /// Checks a component and makes it the active version. If anything is wrong with it, nothing is
    /// stored.
    pub async fn deploy(&self, wasm: impl Into<Vec<u8>>) -> Result<WorkflowView> {
        self.deploy_with(wasm, DeployOptions::default()).await
    }

    /// Like [`Self::deploy`], as a dry run, as a shadow or with a confirmation.
    pub async fn deploy_with(
        &self,
        wasm: impl Into<Vec<u8>>,
        options: DeployOptions,
    ) -> Result<WorkflowView> {
        let permit = self.tenant.config().await?.quota.admit_upload()?;
        self.deploy_admitted(wasm.into().into(), options, permit)
            .await
    }

    pub(crate) async fn deploy_admitted(
        &self,
        wasm: Bytes,
        options: DeployOptions,
        _permit: OwnedSemaphorePermit,
    ) -> Result<WorkflowView> {
        let config = self.tenant.config().await?;
        let activated = self.deployment().upload(&config, wasm, options).await?;
        self.activated_view(activated, options).await
    }

    /// Activates a stored component: one that this tenant has uploaded or, for the operator, that
    /// any has. It is not compiled again. To roll back, activate the digest of an earlier version.
    ///
    /// [`Host::tenant`](crate::Host::tenant) acts as the operator: for a digest that a tenant
    /// chose, use [`Tenant::acting_as`](crate::Tenant::acting_as).
    pub async fn activate(&self, digest: &str) -> Result<WorkflowView> {
        self.activate_with(digest, DeployOptions::default()).await
    }

    /// Like [`Self::activate`], as a dry run or with a confirmation.
    pub async fn activate_with(
        &self,
        digest: &str,
        options: DeployOptions,
    ) -> Result<WorkflowView> {
        self.tenant.config().await?;
        let activated = self.deployment().activate(digest, options).await?;
        self.activated_view(activated, options).await
    }

    /// Activates the version of its [shadow](Self::shadow), with every check of an upload.
    pub async fn promote(&self, options: DeployOptions) -> Result<WorkflowView> {
        self.tenant.config().await?;
        let activated = self.deployment().promote(options).await?;
        self.activated_view(activated, options).await
    }

    /// Ends its shadow, and drops what that has found. The version stays stored.
    pub async fn end_shadow(&self) -> Result<()> {
        self.tenant.config().await?;
        self.deployment().end_shadow().await
    }

    fn deployment(&self) -> Deployment {
        Deployment {
            engine: self.tenant.engine.clone(),
            tenant: self.tenant.name.clone(),
            workflow: self.name.clone(),
            caller: self.tenant.caller.clone(),
            guard: self.guard(),
        }
    }

    async fn activated_view(
        &self,
        activated: Activated,
        options: DeployOptions,
    ) -> Result<WorkflowView> {
        let config = self.tenant.config().await?;
        let jobs = self
            .tenant
            .engine
            .store()
            .jobs(&config.tenant, Some(&self.name))
            .await?;
        let mut view = WorkflowView::new(
            &config,
            &self.name,
            &activated.record,
            &activated.definition,
            &jobs,
        );
        let engine = &self.tenant.engine;
        let misfits = schedules::misfits(engine, &config.tenant, &self.name, &activated.definition);
        view.warnings.extend(misfits.await?);
        let obstacles = activated.obstacles.iter();
        (view.warnings).extend(obstacles.map(|it| format!("its promotion would be refused: {it}")));
        let is_active = |digest| digest == &activated.record.digest;
        if activated
            .shadow
            .as_ref()
            .is_some_and(|it| is_active(&it.digest))
        {
            let warning = "the shadow is the active version itself, so it will find no difference";
            view.warnings.push(warning.to_owned());
        }
        Ok(WorkflowView {
            dry_run: options.dry_run,
            shadow: activated.shadow.as_ref().map(ShadowVersion::of),
            ..view
        })
    }
}
