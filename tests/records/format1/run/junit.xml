<?xml version='1.0' encoding='utf-8'?>
<testsuites>
  <testsuite name="matgate.board" time="0.118" timestamp="2027-01-02T10:49:25" hostname="box" tests="7" failures="0" errors="0" skipped="4">
    <properties>
      <property name="format" value="1" />
      <property name="spec" value="installed" />
      <property name="compiler" value="3.14.0" />
      <property name="runtime" value="3.14.0" />
      <property name="commit" value="5332c68297a68fafd596277d7686f91009ebf1cb" />
      <property name="device" value="local-sync" />
    </properties>
    <testcase classname="matgate.board" name="1x2x3-f32_f32" time="0.009" />
    <testcase classname="matgate.board" name="1x2x3-f32_f32-data_identity_random_zero" time="0.001" />
    <testcase classname="matgate.board" name="batch_matmul-2x3x4-cf32_cf32-batch_2-layout_nt-dynamic_mk" time="0.007" />
    <testcase classname="matgate.board" name="2x2x2-f32_f32-flags_92b08722" time="0.001">
      <skipped message="xfail: board.yaml:3: Not yet examined. An example is 2x2x2-f32_f32-flags_92b08722." type="pytest.xfail">xfail: board.yaml:3: Not yet examined. An example is 2x2x2-f32_f32-flags_92b08722.</skipped>
    </testcase>
    <testcase classname="matgate.board" name="3x3x3-i4_i32" time="0.000">
      <skipped message="skip: lhs rows of 3 x i4 do not fill whole bytes" type="pytest.skip">skip: lhs rows of 3 x i4 do not fill whole bytes</skipped>
    </testcase>
    <testcase classname="matgate.board" name="21x19x0-f32_f32-quick" time="0.000">
      <skipped message="xfail: board.yaml:8: Not yet examined. An example is 21x19x0-f32_f32-quick." type="pytest.xfail">xfail: board.yaml:8: Not yet examined. An example is 21x19x0-f32_f32-quick.</skipped>
    </testcase>
    <testcase classname="matgate.board" name="2x2x2-i8_i32-init_acc-check_inputs-without_zzz" time="0.001">
      <skipped message="xfail: board.yaml:13: Not yet examined. An example is 2x2x2-i8_i32-init_acc-check_inputs-without_zzz." type="pytest.xfail">xfail: board.yaml:13: Not yet examined. An example is 2x2x2-i8_i32-init_acc-check_inputs-without_zzz.</skipped>
    </testcase>
  </testsuite>
</testsuites>