# Step 2: every node makes a key. Only the public half leaves it.
$key = '/root/.ssh/id_ed25519'

file { '/root/.ssh':
  ensure => directory,
  mode   => '0700',
}
-> exec { 'make the key':
  command => ['/usr/bin/ssh-keygen', '-t', 'ed25519', '-N', '', '-C', lookup('node_name'), '-f', $key],
  creates => $key,
}
-> file { "${facts['heat_outputs_path']}.public_key":
  source => "${key}.pub",
}
