name: OS::Heat::WaitConditionHandle
description: A URL that guests report success or failure to
properties:
  signal_transport:
    type: string
    default: TOKEN_SIGNAL
    constraints:
      - allowed_values: [CFN_SIGNAL, TEMP_URL_SIGNAL, HEAT_SIGNAL, NO_SIGNAL, ZAQAR_SIGNAL, TOKEN_SIGNAL]
attributes:
  token: {type: string, volatile: true}
  endpoint: {type: string, volatile: true}
  curl_cli: {type: string, volatile: true}
  signal: {type: string, volatile: true}
