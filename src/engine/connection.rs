//! The way to AWS, opened only when something asks for it.

use std::cell::OnceCell;

use super::error::{Error, Result};
use crate::model::Arn;
use crate::remote::{Aws, AwsOptions, RoleToAssume};
pub(crate) use crate::remote::{cancel_query, leave_signals_to_caller};
use crate::trail::Progress;

/// As whom, and where, to call AWS.
#[derive(Clone, Debug, Default)]
pub(crate) struct AwsAccess {
    pub profile: Option<String>,
    pub regions: Vec<String>,
    /// Each `ARN` or `ARN=EXTERNAL_ID`.
    pub roles: Vec<String>,
    /// The name of a role to assume in every account of the organization.
    pub organization_role: Option<String>,
    pub external_id: Option<String>,
}

impl AwsAccess {
    fn role(&self, given: &str) -> Result<RoleToAssume> {
        // A role's name may hold `=` too, but almost never does.
        let (arn, external_id) = match given.split_once('=') {
            Some((arn, own_id)) => (arn, Some(own_id.to_owned())),
            None => (given, self.external_id.clone()),
        };
        if Arn::parse(arn).is_none_or(|arn| arn.kind() != "role") {
            return Err(Error::NotARole(arn.into()));
        }
        Ok(RoleToAssume {
            role: arn.into(),
            external_id,
        })
    }

    fn options(&self) -> Result<AwsOptions> {
        let organization_role = self.organization_role.clone().map(|role| RoleToAssume {
            role,
            external_id: self.external_id.clone(),
        });
        Ok(AwsOptions {
            profile: self.profile.clone(),
            regions: self.regions.clone(),
            roles: self
                .roles
                .iter()
                .map(|role| self.role(role))
                .collect::<Result<_>>()?,
            organization_role,
        })
    }
}

pub(super) struct Connection<'a> {
    access: &'a AwsAccess,
    pub progress: &'a Progress,
    aws: OnceCell<Aws>,
}

impl<'a> Connection<'a> {
    pub fn new(access: &'a AwsAccess, progress: &'a Progress) -> Self {
        Self {
            access,
            progress,
            aws: OnceCell::new(),
        }
    }

    pub fn aws(&self) -> Result<&Aws> {
        if let Some(aws) = self.aws.get() {
            return Ok(aws);
        }
        let options = self.access.options()?;
        self.progress.announce("Connecting to AWS");
        let aws = Aws::connect(&options)
            .map_err(|cause| Error::calling("iamdx could not call AWS", cause))?;
        Ok(self.aws.get_or_init(|| aws))
    }
}
