name: OS::Heat::HARestarter
description: Restarted a server on a signal
support: retired
any_property: true
any_attribute: true
