<!-- The whole configuration: the native protocol only. Old servers know the root element by no other name. -->
<yandex>
  <logger><level>warning</level><console>1</console></logger>
  <listen_host from_env="CLICKHOUSE_LISTEN"/>
  <tcp_port from_env="CLICKHOUSE_PORT"/>
  <path from_env="CLICKHOUSE_DATA"/>
  <users_config>clickhouse-users.xml</users_config>
  <default_profile>default</default_profile>
  <timezone>UTC</timezone>
  <mark_cache_size>268435456</mark_cache_size>
  <compression><case><method>zstd</method></case></compression>
</yandex>
