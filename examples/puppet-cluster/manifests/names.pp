# Step 1: every node can find the others by name.
$lines = lookup('members').map |$member| { "${member['address']} ${member['name']}\n" }

file { '/etc/hosts':
  content => "127.0.0.1 localhost\n::1 localhost\n${lines.join}",
}
