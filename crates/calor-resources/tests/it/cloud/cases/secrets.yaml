- step: create
  resources:
    word: {type: OS::Barbican::Secret, properties: {name: ~~-word, payload: open sesame, secret_type: passphrase}}
    bytes:
      type: OS::Barbican::Secret
      properties:
        payload: //79
        payload_content_type: application/octet-stream
        payload_content_encoding: base64
        algorithm: aes
        bit_length: 24
        expiration: "2999-01-01T01:00:00+01:00"
    empty: {type: OS::Barbican::Secret}
    box:
      type: OS::Barbican::GenericContainer
      properties: {secrets: [{name: first, ref: {get_resource: word}}, {name: second, ref: {get_resource: bytes}}]}
    pair: {type: OS::Barbican::RSAContainer, properties: {public_key_ref: {get_resource: bytes}, private_key_ref: {get_resource: word}}}
    site: {type: OS::Barbican::CertificateContainer, properties: {name: ~~-site, certificate_ref: {get_resource: bytes}}}
  outputs:
    word: [{get_attr: [word, decrypted_payload]}, open sesame]
    bytes: [{get_attr: [bytes, decrypted_payload]}, //79]
    empty: [{get_attr: [empty, decrypted_payload]}, null]
    url: [{get_resource: word}, http*]
    status: [{get_attr: [word, status]}, ACTIVE]
    box: [{get_attr: [box, secret_refs]}, {first: "@word", second: "@bytes"}]
    pair: [{get_attr: [pair, secret_refs]}, {public_key: "@bytes", private_key: "@word"}]
    site: [{get_attr: [site, container_ref]}, "@site"]
  holds:
    key-manager @word: {name: ~~-word, secret_type: passphrase, content_types: {default: text/plain}}
    key-manager @site: {type: certificate, secret_refs: [{name: certificate, secret_ref: "@bytes"}]}
  meddle:
    - [key-manager, DELETE, "@site"]
  drifts: [site]
- step: a new payload under the same name
  resources:
    word: {properties: {payload: close sesame}}
  replaces: [box, pair, word]
  outputs:
    word: [{get_attr: [word, decrypted_payload]}, close sesame]
    box: [{get_attr: [box, secret_refs, first]}, "@word"]
  imports: true
