//! A seeded organization trail: a dozen accounts, 360 roles, 4% errors (1.5% denials), 12% AssumeRole, a quarter KMS.

use std::fmt::Write;

const ACCOUNTS: u64 = 12;
const ROLES: u64 = 30;
const START: i64 = 1_773_014_400;
const AGENTS: [&str; 3] = [
    "APN/1.0 HashiCorp/1.0 Terraform/1.9.8 (+https://www.terraform.io) terraform-provider-aws/5.72.1 aws-sdk-go-v2/1.32.2 os/linux",
    "Boto3/1.35.36 md/Botocore#1.35.36 ua/2.0 os/linux#5.10.226 md/arch#x86_64 lang/python#3.12.6 cfg/retry-mode#legacy",
    "aws-sdk-java/2.28.16 md/io#sync md/http#Apache ua/2.1 os/Linux#6.1.109 lang/java#21.0.4 md/vendor#Amazon.com_Inc.",
];
/// Service, operation, the parameter that names the resource, and the resource's type.
const CALLS: [(&str, &str, &str, &str); 10] = [
    ("dynamodb", "DescribeTable", "tableName", "table/"),
    ("ssm", "GetParameter", "name", "parameter/"),
    ("secretsmanager", "GetSecretValue", "secretId", "secret:"),
    ("ecr", "BatchGetImage", "repositoryName", "repository/"),
    (
        "lambda",
        "GetFunction20150331v2",
        "functionName",
        "function:",
    ),
    ("ecs", "DescribeServices", "cluster", "cluster/"),
    ("eks", "DescribeCluster", "name", "cluster/"),
    ("logs", "CreateLogStream", "logGroupName", "log-group:"),
    ("ecs", "UpdateService", "service", "service/"),
    (
        "states",
        "StartExecution",
        "stateMachineArn",
        "stateMachine:",
    ),
];
const REASONS: [&str; 4] = [
    " because no identity-based policy allows the action",
    " because no identity-based policy allows the action",
    " with an explicit deny in a service control policy",
    "",
];

/// SplitMix64.
pub struct Chance(pub u64);

impl Chance {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ self.0 >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ mixed >> 31
    }

    fn below(&mut self, limit: u64) -> u64 {
        self.next() % limit
    }

    fn uuid(&mut self) -> String {
        let hex = format!("{:016x}{:016x}", self.next(), self.next());
        format!(
            "{}-{}-4{}-a{}-{}",
            &hex[..8],
            &hex[8..12],
            &hex[13..16],
            &hex[17..20],
            &hex[20..]
        )
    }

    fn letters(&mut self, count: usize, alphabet: usize) -> String {
        const ALL: &[u8] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZ234567abcdefghijklmnopqrstuvwxyz0189+/";
        (0..count)
            .map(|_| char::from(ALL[self.below(alphabet as u64) as usize]))
            .collect()
    }
}

#[derive(Clone, Copy)]
pub struct Shape {
    pub records: u64,
    pub per_file: u64,
    /// A third of the records are one denial, again and again.
    pub has_storm: bool,
    /// How many different resources each role is refused.
    pub denied_resources: u64,
}

impl Shape {
    pub fn files(&self) -> std::ops::Range<u64> {
        0..self.records / self.per_file
    }

    /// One delivery's path and JSON. A day passes for each 500,000 records.
    pub fn file(&self, index: u64) -> (String, String) {
        let mut chance = Chance(index);
        let account = 100_000_000_000 + index % ACCOUNTS * 11_111_111_111 % 899_999_999_999;
        let region = ["us-east-1", "eu-west-1"][(index / ACCOUNTS % 2) as usize];
        let time = |record: u64| {
            iamdx::Time(START + ((index * self.per_file + record) * 86_400 / 500_000) as i64)
                .to_string()
        };
        let mut json = String::from("{\"Records\":[");
        for record in 0..self.per_file {
            json.push_str(if record == 0 { "" } else { "," });
            self.record(&mut chance, (account, region), &time(record), &mut json);
        }
        let day = time(0)[..10].replace('-', "/");
        (
            format!(
                "AWSLogs/o-a1b2c3d4e5/{account}/CloudTrail/{region}/{day}/{account}_CloudTrail_{region}_{index:07}.json.gz"
            ),
            json + "]}",
        )
    }

    fn record(
        &self,
        chance: &mut Chance,
        (account, region): (u64, &str),
        time: &str,
        json: &mut String,
    ) {
        let is_storm = self.has_storm && chance.below(3) == 0;
        let (account, region) = if is_storm {
            (100_000_000_000, "us-east-1")
        } else {
            (account, region)
        };
        let number = if is_storm { 0 } else { chance.below(ROLES) };
        // A role keeps its id, and a session its key, from record to record.
        let mut own = Chance(account * 1000 + number);
        let (role, role_id, agent) = (
            format!("service-{number}-{}", own.letters(6, 26).to_lowercase()),
            own.letters(17, 32),
            AGENTS[own.below(3) as usize],
        );
        let session = format!("run-{}", &time[8..13]);
        let caller = format!("arn:aws:sts::{account}:assumed-role/{role}/{session}");
        let (mut resources, mut error) = (String::new(), None);
        let mut call;
        match if is_storm { 0 } else { chance.below(1000) } {
            0..15 => {
                let (service, operation, _, kind) = CALLS[own.below(10) as usize];
                let resource = if is_storm {
                    0
                } else {
                    chance.below(self.denied_resources)
                };
                let action = operation.trim_end_matches("20150331v2");
                let words = format!(
                    "User: {caller} is not authorized to perform: {service}:{action} on resource: arn:aws:{service}:{region}:{account}:{kind}item-{resource}{}",
                    REASONS[own.below(4) as usize]
                );
                (call, error) = (
                    Call::new(service, operation, "null".into()),
                    Some(("AccessDenied", words)),
                );
            }
            15..28 => {
                (call, error) = (
                    Call::new(
                        "s3",
                        "GetBucketCors",
                        format!(r#"{{"bucketName":"data-{number}"}}"#),
                    ),
                    Some((
                        "NoSuchCORSConfiguration",
                        "The CORS configuration does not exist".into(),
                    )),
                )
            }
            28..37 => {
                (call, error) = (
                    Call::new("ssm", "DescribeParameters", "null".into()),
                    Some(("ThrottlingException", "Rate exceeded".into())),
                )
            }
            37..40 => {
                (call, error) = (
                    Call::new("lambda", "UpdateFunctionCode20150331v2", "null".into()),
                    Some((
                        "ResourceConflictException",
                        "An update is in progress.".into(),
                    )),
                )
            }
            40..160 => {
                let target = format!("arn:aws:iam::{account}:role/task-{}", chance.below(20));
                call = Call::new(
                    "sts",
                    "AssumeRole",
                    format!(
                        r#"{{"roleArn":"{target}","roleSessionName":"{session}","durationSeconds":3600}}"#
                    ),
                );
                let (key, token) = (chance.letters(16, 32), chance.letters(620, 64));
                call.response = format!(
                    r#"{{"credentials":{{"accessKeyId":"ASIA{key}","sessionToken":"IQoJb3JpZ2luX2Vj{token}","expiration":"{time}"}}}}"#
                );
                resources = format!(
                    r#""resources":[{{"accountId":"{account}","type":"AWS::IAM::Role","ARN":"{target}"}}],"#
                );
            }
            160..410 => {
                let context = format!(
                    r#"{{"encryptionContext":{{"aws:s3:arn":"arn:aws:s3:::data-{number}"}},"encryptionAlgorithm":"SYMMETRIC_DEFAULT"}}"#
                );
                call = Call::new(
                    "kms",
                    ["Decrypt", "GenerateDataKey"][chance.below(2) as usize],
                    context,
                );
                let key = Chance(account + number % 8).uuid();
                resources = format!(
                    r#""resources":[{{"accountId":"{account}","type":"AWS::KMS::Key","ARN":"arn:aws:kms:{region}:{account}:key/{key}"}}],"#
                );
            }
            410..412 => {
                let parameters = format!(
                    r#"{{"roleName":"{role}","policyArn":"arn:aws:iam::{account}:policy/p-{}"}}"#,
                    chance.below(9)
                );
                call = Call::new(
                    "iam",
                    ["AttachRolePolicy", "DetachRolePolicy"][chance.below(2) as usize],
                    parameters,
                );
            }
            _ => {
                let (service, operation, parameter, _) = CALLS[chance.below(10) as usize];
                call = Call::new(
                    service,
                    operation,
                    format!(
                        r#"{{"{parameter}":"item-{}","maxResults":100,"include":["TAGS"]}}"#,
                        chance.below(40)
                    ),
                );
            }
        }
        let Call {
            service,
            operation,
            parameters,
            response,
        } = call;
        let is_read = matches!(service, "kms" | "sts")
            || ["Get", "Describe", "BatchGet"]
                .iter()
                .any(|verb| operation.starts_with(verb));
        let error = error
            .map(|(code, words)| format!(r#""errorCode":"{code}","errorMessage":"{words}","#))
            .unwrap_or_default();
        let (key, address) = (
            own.letters(16, 32),
            format!(
                "10.{}.{}.{}",
                own.below(256),
                own.below(256),
                own.below(256)
            ),
        );
        _ = write!(
            json,
            concat!(
                r#"{{"eventVersion":"1.10","userIdentity":{{"type":"AssumedRole","principalId":"AROA{id}:{session}","arn":"{caller}","#,
                r#""accountId":"{account}","accessKeyId":"ASIA{key}","sessionContext":{{"sessionIssuer":{{"type":"Role","principalId":"AROA{id}","#,
                r#""arn":"arn:aws:iam::{account}:role/{role}","accountId":"{account}","userName":"{role}"}},"#,
                r#""attributes":{{"creationDate":"{hour}:00:00Z","mfaAuthenticated":"false"}}}}}},"eventTime":"{time}","#,
                r#""eventSource":"{service}.amazonaws.com","eventName":"{operation}","awsRegion":"{region}","sourceIPAddress":"{address}","#,
                r#""userAgent":"{agent}",{error}"requestParameters":{parameters},"responseElements":{response},"requestID":"{request}","#,
                r#""eventID":"{event}","readOnly":{is_read},{resources}"eventType":"AwsApiCall","managementEvent":true,"#,
                r#""recipientAccountId":"{account}","eventCategory":"Management","tlsDetails":{{"tlsVersion":"TLSv1.3","#,
                r#""cipherSuite":"TLS_AES_128_GCM_SHA256","clientProvidedHostHeader":"{service}.{region}.amazonaws.com"}}}}"#,
            ),
            id = role_id,
            session = session,
            caller = caller,
            account = account,
            key = key,
            role = role,
            hour = &time[..13],
            time = time,
            service = service,
            operation = operation,
            region = region,
            address = address,
            agent = agent,
            error = error,
            parameters = parameters,
            response = response,
            request = chance.uuid(),
            event = chance.uuid(),
            is_read = is_read,
            resources = resources,
        );
    }
}

struct Call {
    service: &'static str,
    operation: &'static str,
    parameters: String,
    response: String,
}

impl Call {
    fn new(service: &'static str, operation: &'static str, parameters: String) -> Self {
        Self {
            service,
            operation,
            parameters,
            response: "null".into(),
        }
    }
}
