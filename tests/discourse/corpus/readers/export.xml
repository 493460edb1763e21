<?xml version="1.0" encoding="UTF-8"?>
<!-- An invented text in the format of TüBa-D/Z. -->
<exml-doc>
<schema><tnode name="word"/><node name="text"/><node name="node"/></schema>
<body>
<text xml:id="text_1" origin="T000101.1">
<sentence xml:id="s1">
 <node xml:id="s1_510" cat="SIMPX" func="--">
  <node xml:id="s1_505" cat="VF" func="-" parent="s1_510">
   <node xml:id="s1_504" cat="SIMPX" func="MOD" parent="s1_505">
    <node xml:id="s1_500" cat="C" func="-" parent="s1_504">
     <word xml:id="s1_1" form="Nachdem" pos="KOUS" lemma="nachdem" func="-" parent="s1_500" dephead="s1_4" deprel="KONJ">
      <connective konn="nachdem" rel1="Temporal" rel2="enable"/></word></node>
    <node xml:id="s1_511" cat="MF" func="-" parent="s1_504">
     <ne xml:id="ne_1" type="PER"><node xml:id="s1_501" cat="NX" func="ON" parent="s1_511">
      <word xml:id="s1_2" form="Jörg" pos="NE" morph="nsm" lemma="Jörg" func="HD" parent="s1_501" dephead="s1_4" deprel="SUBJ"/></node></ne></node>
    <node xml:id="s1_503" cat="VC" func="-" parent="s1_504">
     <node xml:id="s1_512" cat="VXINF" func="OV" parent="s1_503">
      <word xml:id="s1_3" form="gegessen" pos="VVPP" lemma="essen" func="HD" parent="s1_512" dephead="s1_4" deprel="AUX"/></node>
     <node xml:id="s1_502" cat="VXFIN" func="HD" parent="s1_503">
      <word xml:id="s1_4" form="hatte" pos="VAFIN" morph="3sit" lemma="haben%aux" func="HD" parent="s1_502" dephead="s1_6" deprel="NEB"/></node></node>
   </node></node>
  <word xml:id="s1_5" form="," pos="$," lemma="," func="--" deprel="ROOT"/>
  <edu xml:id="edu_1" span="s1_6..s1_9">
   <node xml:id="s1_507" cat="LK" func="-" parent="s1_510"><node xml:id="s1_506" cat="VXFIN" func="HD" parent="s1_507">
    <word xml:id="s1_6" form="schlief" pos="VVFIN" morph="3sit" lemma="ein#schlafen" func="HD" parent="s1_506" deprel="ROOT"/></node></node></edu>
  <node xml:id="s1_509" cat="MF" func="-" parent="s1_510"><node xml:id="s1_508" cat="NX" func="ON" parent="s1_509">
   <word xml:id="s1_7" form="er" pos="PPER" morph="nsm3" lemma="er" func="HD" parent="s1_508" dephead="s1_6" deprel="SUBJ">
    <relation type="anaphoric" target="s1_501"/></word></node></node>
  <node xml:id="s1_513" cat="VC" func="-" parent="s1_510">
   <word xml:id="s1_8" form="ein" pos="PTKVZ" func="VPT" parent="s1_513" dephead="s1_6" deprel="AVZ"/></node>
 </node>
 <word xml:id="s1_9" form="." pos="$." lemma="." func="--" deprel="ROOT"/>
</sentence>
</text>
</body>
</exml-doc>
