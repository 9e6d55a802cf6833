package s3

import (
	"cmp"
	"context"
	"net"
	"net/http"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	v4 "github.com/aws/aws-sdk-go-v2/aws/signer/v4"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	awsconfig "github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/logging"

	"github.com/holdfast-db/holdfast/src/internal/fault"
	"github.com/holdfast-db/holdfast/src/internal/store"
	"github.com/holdfast-db/holdfast/src/internal/store/bucket"
)

// defaultRegion is what most compatible stores expect, and where AWS tells a bucket's true region.
const defaultRegion = "us-east-1"

// s3Location is where a store is. An empty endpoint or region is left to the SDK's variables and files.
type s3Location struct {
	bucket.Location
	region    string
	pathStyle bool
}

// Open returns the store for an s3:// URL.
func Open(ctx context.Context, config store.Config) (store.Store, error) {
	root, err := resolveLocation(config)
	if err != nil {
		return nil, err
	}
	sdk, transport, err := loadSDK(ctx, config, root)
	if err != nil {
		return nil, err
	}
	client := s3.NewFromConfig(sdk, func(o *s3.Options) {
		root.Endpoint, err = bucket.CleanEndpoint(cmp.Or(root.Endpoint, aws.ToString(o.BaseEndpoint)))
		if root.Endpoint != "" {
			o.BaseEndpoint = &root.Endpoint
		}
		o.UsePathStyle = root.pathStyle || bucket.IsLocalName(root.Endpoint)
		o.HTTPClient = bucket.StoreClient(transport)
		o.HTTPSignerV4 = proxySafeSigner{o.HTTPSignerV4}
		o.Credentials = &explainedCredentials{provider: sdk.Credentials}
		o.Retryer, o.RetryMaxAttempts = aws.NopRetryer{}, 0 // store.WithRetry does it.
		// Several compatible stores reject the SDK's newer checksums. Uploads carry Content-MD5,
		// which all of them check and which satisfies Object Lock.
		o.RequestChecksumCalculation = aws.RequestChecksumCalculationWhenRequired
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
	})
	if err != nil {
		return nil, err
	}
	return &s3Store{Location: root.Location, unchecked: client, Connections: bucket.Connections{Transport: transport}}, nil
}

// proxySafeSigner leaves Accept-Encoding out of the signature, as the AWS CLI does. Cloud Storage and
// some proxies rewrite that header, and every request would then fail as SignatureDoesNotMatch.
type proxySafeSigner struct{ next s3.HTTPSignerV4 }

func (s proxySafeSigner) SignHTTP(ctx context.Context, keys aws.Credentials, request *http.Request,
	payloadHash, service, region string, now time.Time, options ...func(*v4.SignerOptions),
) error {
	const header = "Accept-Encoding"
	if encoding := request.Header.Get(header); encoding != "" {
		request.Header.Del(header)
		defer request.Header.Set(header, encoding)
	}
	return s.next.SignHTTP(ctx, keys, request, payloadHash, service, region, now, options...)
}

func loadSDK(ctx context.Context, config store.Config, root s3Location) (aws.Config, *http.Transport, error) {
	setup, err := bucket.TransportSetup(config.CA)
	if err != nil {
		return aws.Config{}, nil, err
	}
	client := awshttp.NewBuildableClient().WithTransportOptions(setup).
		WithDialerOptions(func(d *net.Dialer) { d.Timeout = bucket.DialTimeout })
	options := []func(*awsconfig.LoadOptions) error{
		awsconfig.WithHTTPClient(client),
		awsconfig.WithLogger(logging.Nop{}),
		awsconfig.WithRegion(root.region),
		awsconfig.WithDefaultRegion(regionOf(cmp.Or(root.Endpoint, os.Getenv("AWS_ENDPOINT_URL_S3"),
			os.Getenv("AWS_ENDPOINT_URL")))),
	}
	if config.Credentials != nil {
		static, err := staticCredentials(config.Credentials)
		if err != nil {
			return aws.Config{}, nil, err
		}
		options = append(options, awsconfig.WithCredentialsProvider(static))
	}
	sdk, err := awsconfig.LoadDefaultConfig(ctx, options...)
	if err != nil {
		return aws.Config{}, nil, fault.Errorf(fault.InvalidInput, "read the AWS settings: %w", err)
	}
	// The SDK has made a new client if AWS_CA_BUNDLE is set.
	if loaded, ok := sdk.HTTPClient.(*awshttp.BuildableClient); ok {
		client = loaded
	}
	return sdk, client.GetTransport(), nil
}

func staticCredentials(s bucket.Secret) (aws.CredentialsProvider, error) {
	id := s.Find("AWS_ACCESS_KEY_ID", "ACCESS_KEY_ID", "AWS_ACCESS_KEY", "ACCESS_KEY", "S3_ACCESS_KEY_ID", "S3_ACCESS_KEY")
	key := s.Find("AWS_SECRET_ACCESS_KEY", "SECRET_ACCESS_KEY", "ACCESS_SECRET_KEY", "AWS_SECRET_KEY", "SECRET_KEY",
		"S3_SECRET_ACCESS_KEY", "S3_SECRET_KEY")
	if id == "" || key == "" {
		return nil, fault.Errorf(fault.SecretInvalid,
			"the store's Secret needs values for AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY; its keys: %s", s.KeyNames())
	}
	return credentials.NewStaticCredentialsProvider(id, key, s.Find("AWS_SESSION_TOKEN", "SESSION_TOKEN")), nil
}

func resolveLocation(config store.Config) (s3Location, error) {
	parsed, query, err := bucket.ParseURL(config.URL, "s3://bucket/prefix")
	if err != nil {
		return s3Location{}, err
	}
	root := s3Location{Location: parsed}
	root.pathStyle, _ = strconv.ParseBool(os.Getenv("AWS_S3_FORCE_PATH_STYLE"))
	if err := root.readQuery(query); err != nil {
		return s3Location{}, err
	}
	keys := bucket.Secret(config.Credentials)
	root.Endpoint = cmp.Or(strings.TrimSpace(config.Endpoint), root.Endpoint, keys.Find("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"))
	root.region = cmp.Or(strings.TrimSpace(config.Region), root.region, keys.Find("AWS_REGION", "AWS_DEFAULT_REGION"))
	root.pathStyle = root.pathStyle || config.PathStyle
	return root, nil
}

func (l *s3Location) readQuery(query url.Values) (err error) {
	for name := range query {
		switch value := query.Get(name); strings.ToLower(bucket.WithoutSeparators(name)) {
		case "endpoint":
			l.Endpoint = value
		case "region":
			l.region = value
		case "pathstyle", "usepathstyle", "forcepathstyle", "s3forcepathstyle":
			if l.pathStyle, err = strconv.ParseBool(cmp.Or(value, "true")); err != nil {
				return fault.Errorf(fault.InvalidInput, "%s in the store's URL must be true or false", name)
			}
		default:
			return fault.Errorf(fault.InvalidInput,
				"the store's URL has the parameter %q; it takes endpoint, region and pathStyle", name)
		}
	}
	return nil
}

// regionInHost matches as in s3.eu-central-003.backblazeb2.com and s3.fr-par.scw.cloud.
var regionInHost = regexp.MustCompile(`^(?:https?://)?s3[.-]([a-z]{2}(?:-[a-z0-9]+)+)\.[a-z0-9-]+\.[a-z]`)

func regionOf(endpoint string) string {
	if match := regionInHost.FindStringSubmatch(endpoint); match != nil {
		return match[1]
	}
	return defaultRegion
}
