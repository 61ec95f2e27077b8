<!-- There is no user `default`. -->
<yandex>
  <profiles><default><max_memory_usage>4294967296</max_memory_usage></default></profiles>
  <quotas><default/></quotas>
  <users>
    <statewalk>
      <password from_env="CLICKHOUSE_PASSWORD"/>
      <networks><ip>::/0</ip></networks>
      <profile>default</profile>
      <quota>default</quota>
    </statewalk>
  </users>
</yandex>
