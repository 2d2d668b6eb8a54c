//! A failed call, worded as the AWS CLI would, so that iamdx's own rules can explain it.

use aws_sdk_sts::error::{ProvideErrorMetadata, SdkError};

use crate::text::secrets::scrub;
use crate::text::{printable, shorten};

#[derive(Clone, Debug, thiserror::Error)]
#[error("{text}")]
pub(crate) struct RemoteError {
    pub call: &'static str,
    /// Empty when no answer came.
    pub code: String,
    text: String,
}

pub(super) type Remote<T> = Result<T, RemoteError>;

impl RemoteError {
    pub(super) fn new(call: &'static str, text: impl std::fmt::Display) -> Self {
        Self {
            call,
            code: String::new(),
            text: shorten(&printable(&scrub(&text.to_string())), 2000).into_owned(),
        }
    }
}

pub(super) trait Called<T> {
    /// Takes the call's IAM action, such as `iam:GetRole`.
    fn called(self, call: &'static str) -> Remote<T>;
}

impl<T, E: ProvideErrorMetadata + std::error::Error + 'static, R: std::fmt::Debug> Called<T>
    for Result<T, SdkError<E, R>>
{
    fn called(self, call: &'static str) -> Remote<T> {
        self.map_err(|error| {
            let operation = call.rsplit(':').next().unwrap_or(call);
            if let Some(code) = error.code() {
                let text = format!(
                    "An error occurred ({code}) when calling the {operation} operation: {}",
                    error.message().unwrap_or_default()
                );
                return RemoteError {
                    code: code.to_owned(),
                    ..RemoteError::new(call, text)
                };
            }
            let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |cause| {
                cause.source()
            });
            let mut causes: Vec<_> = causes.map(ToString::to_string).collect();
            causes.dedup();
            RemoteError::new(call, format!("{operation} failed: {}", causes.join(": ")))
        })
    }
}

pub(super) trait OrAbsent<T> {
    /// Turns the answer "there is no such thing" into `None`.
    fn or_absent(self) -> Remote<Option<T>>;
}

impl<T> OrAbsent<T> for Remote<T> {
    fn or_absent(self) -> Remote<Option<T>> {
        match self {
            Err(error)
                if error.code.starts_with("NoSuch")
                    || ["NotFoundException", "AWSOrganizationsNotInUseException"]
                        .contains(&error.code.as_str()) =>
            {
                Ok(None)
            }
            other => other.map(Some),
        }
    }
}
