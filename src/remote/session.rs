//! Credentials from the standard chain, and the accounts that they reach.

use std::sync::Arc;
use std::time::Duration;

use aws_config::retry::RetryConfig;
use aws_config::sts::AssumeRoleProvider;
use aws_config::timeout::TimeoutConfig;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sts::config::SharedCredentialsProvider;
use futures_util::StreamExt;
use tokio::runtime::Runtime;

use super::error::{Called, Remote, RemoteError};
use crate::model::{Arn, Skipped, partition_of};

/// Calls in flight to one service.
pub(super) const CONCURRENCY: usize = 8;
pub(super) const PATIENCE: Duration = Duration::from_secs(30);

#[derive(Clone, Debug, Default)]
pub(crate) struct AwsOptions {
    pub profile: Option<String>,
    pub regions: Vec<String>,
    /// Each with its external id.
    pub roles: Vec<(String, Option<String>)>,
    /// Assumed in every account of the organization.
    pub organization_role: Option<(String, Option<String>)>,
}

/// Credentials that work in one account.
#[derive(Clone)]
pub(super) struct Session {
    pub account: String,
    pub arn: String,
    pub config: SdkConfig,
    /// The ambient credentials of a user who named roles, which need not be able to read anything.
    pub is_optional: bool,
}

impl Session {
    pub fn in_region(&self, region: &str) -> SdkConfig {
        self.config
            .to_builder()
            .region(Region::new(region.to_owned()))
            .build()
    }
}

pub(crate) struct Aws {
    pub(super) runtime: Arc<Runtime>,
    /// The ambient credentials first, unless a role in their account replaces them.
    pub(super) sessions: Vec<Session>,
    /// The first role given, else the ambient credentials: for S3 and Athena.
    pub(super) main: SdkConfig,
    /// The ambient credentials, which may be the only ones that can read the organization.
    pub(super) ambient: SdkConfig,
    /// Never empty.
    pub(super) regions: Vec<String>,
    /// Roles that could not be assumed.
    pub unreachable: Vec<Skipped>,
}

impl Aws {
    pub fn connect(options: &AwsOptions) -> Remote<Self> {
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(2)
            .enable_all()
            .build()
            .map_err(|error| RemoteError::new("", error))?;
        let runtime = Arc::new(runtime);
        Arc::clone(&runtime).block_on(async {
            let ambient = load_config(options).await;
            let own = identify(ambient.clone()).await?;
            let mut aws = Self {
                runtime,
                regions: if options.regions.is_empty() {
                    ambient.region().iter().map(ToString::to_string).collect()
                } else {
                    options.regions.clone()
                },
                sessions: Vec::new(),
                main: ambient.clone(),
                ambient,
                unreachable: Vec::new(),
            };
            let mut roles = options.roles.clone();
            if let Some((name, external_id)) = &options.organization_role {
                let partition = Arn::parse(&own.arn).map_or("aws", |arn| arn.partition);
                let members = super::organization::accounts(&aws.ambient)
                    .await?
                    .into_iter()
                    .filter(|account| *account != own.account);
                roles.extend(members.map(|account| {
                    (
                        Arn::iam(partition, &account, "role", name),
                        external_id.clone(),
                    )
                }));
            }
            let assumed = futures_util::stream::iter(&roles)
                .map(|(arn, external_id)| assume(&aws.ambient, arn, external_id.as_deref()));
            let assumed: Vec<_> = assumed.buffered(CONCURRENCY).collect().await;
            if let (Some(Err(error)), true) = (
                assumed.first(),
                !options.roles.is_empty() && assumed.iter().all(Result::is_err),
            ) {
                return Err(error.clone());
            }
            for ((arn, _), session) in roles.iter().zip(assumed) {
                match session {
                    Ok(session) => aws.sessions.push(session),
                    Err(error) => aws.unreachable.push(Skipped::new(arn, error)),
                }
            }
            if let Some(first) = aws.sessions.first().filter(|_| !options.roles.is_empty()) {
                aws.main = first.config.clone();
            }
            if aws
                .sessions
                .iter()
                .all(|session| session.account != own.account)
            {
                aws.sessions.insert(
                    0,
                    Session {
                        is_optional: !options.roles.is_empty(),
                        ..own
                    },
                );
            }
            Ok(aws)
        })
    }

    /// Each account with the ARN that reads it.
    pub fn callers(&self) -> impl Iterator<Item = (&str, &str)> {
        self.sessions
            .iter()
            .map(|session| (session.account.as_str(), session.arn.as_str()))
    }

    pub fn regions(&self) -> &[String] {
        &self.regions
    }

    /// Where IAM logs its events in this partition.
    pub fn iam_region(&self) -> &'static str {
        match partition_of(&self.regions[0]) {
            "aws-cn" => "cn-north-1",
            "aws-us-gov" => "us-gov-west-1",
            _ => "us-east-1",
        }
    }

    /// EC2's encoded authorization message as JSON. Only the account that got it can decode it.
    pub fn decode(&self, encoded: &str) -> Remote<serde_json::Value> {
        let mut result = Err(RemoteError::new(
            "sts:DecodeAuthorizationMessage",
            "there are no credentials",
        ));
        for session in &self.sessions {
            let call = aws_sdk_sts::Client::new(&session.config)
                .decode_authorization_message()
                .encoded_message(encoded)
                .send();
            result = self
                .runtime
                .block_on(call)
                .called("sts:DecodeAuthorizationMessage");
            if result.is_ok() {
                break;
            }
        }
        Ok(serde_json::json!({"DecodedMessage": result?.decoded_message}))
    }
}

async fn load_config(options: &AwsOptions) -> SdkConfig {
    let timeouts = TimeoutConfig::builder()
        .connect_timeout(Duration::from_secs(5))
        .operation_attempt_timeout(PATIENCE)
        .operation_timeout(4 * PATIENCE);
    let retries = RetryConfig::standard()
        .with_max_attempts(5)
        .with_initial_backoff(Duration::from_millis(300));
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .timeout_config(timeouts.build())
        .retry_config(retries);
    let mut from_profile = aws_config::profile::ProfileFileRegionProvider::builder();
    if let Some(profile) = &options.profile {
        loader = loader.profile_name(profile);
        from_profile = from_profile.profile_name(profile);
    }
    // The default chain would go on to ask the instance metadata service, and wait for it on every laptop.
    let chosen = aws_config::meta::region::RegionProviderChain::first_try(
        options.regions.first().cloned().map(Region::new),
    );
    let regions = chosen
        .or_else(aws_config::environment::EnvironmentVariableRegionProvider::new())
        .or_else(from_profile.build())
        .or_else("us-east-1");
    loader.region(regions).load().await
}

async fn identify(config: SdkConfig) -> Remote<Session> {
    let identity = aws_sdk_sts::Client::new(&config)
        .get_caller_identity()
        .send()
        .await
        .called("sts:GetCallerIdentity")?;
    let text = |text: Option<String>| {
        crate::text::printable(&text.unwrap_or_default()).into_owned()
    };
    Ok(Session {
        account: text(identity.account),
        arn: text(identity.arn),
        config,
        is_optional: false,
    })
}

async fn assume(ambient: &SdkConfig, arn: &str, external_id: Option<&str>) -> Remote<Session> {
    let builder = AssumeRoleProvider::builder(arn)
        .session_name("iamdx")
        .configure(ambient);
    let provider = external_id
        .into_iter()
        .fold(builder, |builder, id| builder.external_id(id))
        .build()
        .await;
    identify(
        ambient
            .to_builder()
            .credentials_provider(SharedCredentialsProvider::new(provider))
            .build(),
    )
    .await
}
