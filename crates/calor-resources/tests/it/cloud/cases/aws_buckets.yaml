- step: create
  imports: true
  resources:
    site:
      type: AWS::S3::Bucket
      properties:
        AccessControl: PublicRead
        WebsiteConfiguration: {IndexDocument: index.html, ErrorDocument: error.html}
        Tags: [{Key: owner, Value: web}]
    plain: {type: AWS::S3::Bucket}
  outputs:
    name: [{get_resource: site}, ~~-site-*]
    url: [{get_attr: [site, WebsiteURL]}, http*]
    headers:
      - {get_attr: [site, show]}
      - x-container-read: ".r:*"
        x-container-write: null
        x-container-meta-web-index: index.html
        x-container-meta-web-error: error.html
        x-container-meta-s3-tag-owner: web
    private: [{get_attr: [plain, show]}, {x-container-read: null, x-container-write: null}]
  meddle:
    - [object-store, DELETE, "@plain"]
  drifts: [plain]
- step: other access makes another bucket
  resources:
    site: {properties: {AccessControl: PublicReadWrite}}
  replaces: [site]
  outputs:
    headers: [{get_attr: [site, show]}, {x-container-read: ".r:*", x-container-write: "*:*"}]
