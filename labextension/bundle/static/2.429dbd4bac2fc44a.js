"use strict";(self.rspackChunkipyopair=self.rspackChunkipyopair||[]).push([[2],{e(r,o,e){var i=e("IU"),a=e.n(i),p=e("TI"),t=(e.n(p))()(a());t.push([r.id,`/* Every colour is the theme's. */

#ipyopair-panel {
  display: flex;
  flex-direction: column;
  min-width: 300px !important; /* Lumino sets a width of its own on the element */
  height: 100%;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font-size: var(--jp-ui-font-size1);
}
#ipyopair-panel > * {
  flex: none;
}
#ipyopair-panel [hidden] {
  display: none;
}

.ipyopair-head {
  padding: 8px 12px;
  border-bottom: var(--jp-border-width) solid var(--jp-border-color2);
}
.ipyopair-name {
  margin: 0;
  font: inherit;
}
.ipyopair-name,
.ipyopair-usage,
.ipyopair-summary {
  overflow: hidden;
  color: var(--jp-ui-font-color2);
  text-overflow: ellipsis;
  white-space: nowrap;
}

#ipyopair-panel > .ipyopair-body {
  flex: 1;
  min-height: 0;
  overflow-y: auto;
}
/* The controls below show these. */
.ipyopair-body .opair-mode,
.ipyopair-body .opair-model {
  display: none;
}

.ipyopair-empty {
  padding: 32px 24px;
  color: var(--jp-ui-font-color2);
  text-align: center;
}
.ipyopair-excuse {
  margin: 0 0 16px;
  line-height: 1.5;
}

.ipyopair-notice {
  max-height: 30%;
  margin: 8px 12px;
  padding: 6px 10px;
  overflow-y: auto;
  border-left: 3px solid var(--jp-brand-color1);
  background: var(--jp-layout-color2);
  line-height: 1.45;
  overflow-wrap: anywhere;
  white-space: pre-wrap;
  user-select: text;
}
.ipyopair-notice:empty {
  display: none;
}
.ipyopair-notice.ipyopair-error {
  border-color: var(--jp-error-color1);
}

.ipyopair-foot {
  display: flex;
  flex-direction: column;
  gap: 8px;
  padding: 10px 12px;
  overflow: visible;
  border-top: var(--jp-border-width) solid var(--jp-border-color2);
}
.ipyopair-row {
  display: flex;
  gap: 6px;
}

.ipyopair-button,
.ipyopair-picker,
.ipyopair-input {
  box-sizing: border-box;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-radius: 4px;
  background: var(--jp-layout-color1);
  color: var(--jp-ui-font-color1);
  font: var(--jp-ui-font-size1) var(--jp-ui-font-family);
}
.ipyopair-button {
  height: 26px;
  padding: 0 9px;
  cursor: pointer;
}
.ipyopair-button:enabled:hover {
  border-color: var(--jp-brand-color1);
}
.ipyopair-button:disabled {
  opacity: 0.55;
  cursor: default;
}
.ipyopair-stop:enabled {
  border-color: var(--jp-error-color1);
  color: var(--jp-error-color1);
}
.ipyopair-primary {
  border-color: var(--jp-brand-color1);
  background: var(--jp-brand-color1);
  color: var(--jp-ui-inverse-font-color0);
}
.ipyopair-picker {
  flex: 1;
  min-width: 0;
  height: 26px;
  padding: 0 4px;
  text-overflow: ellipsis;
}

.ipyopair-switch {
  display: flex;
  flex: 1;
}
.ipyopair-switch > :first-child {
  border-radius: 4px 0 0 4px;
}
.ipyopair-switch > :last-child {
  margin-left: -1px;
  border-radius: 0 4px 4px 0;
}
.ipyopair-switch > [aria-pressed='true'] {
  z-index: 1;
  border-color: var(--jp-brand-color1);
  background: color-mix(in srgb, var(--jp-brand-color1) 16%, transparent);
  color: var(--jp-ui-font-color0);
}

.ipyopair-box {
  position: relative;
}
.ipyopair-input {
  display: block;
  width: 100%;
  min-height: 68px;
  max-height: 30vh;
  padding: 6px 8px;
  line-height: 1.4;
  resize: none;
  field-sizing: content;
}
.ipyopair-input:focus {
  border-color: var(--jp-brand-color1);
  outline: 1px solid var(--jp-brand-color1);
}

.ipyopair-menu {
  position: absolute;
  z-index: 2;
  right: 0;
  bottom: 100%;
  left: 0;
  max-height: min(320px, 40vh);
  margin: 0 0 6px;
  padding: 4px 0;
  overflow-y: auto;
  border: var(--jp-border-width) solid var(--jp-border-color1);
  border-radius: 4px;
  background: var(--jp-layout-color1);
  box-shadow: var(--jp-elevation-z4);
  list-style: none;
}
.ipyopair-item {
  padding: 4px 10px;
  line-height: 1.4;
  cursor: pointer;
}
.ipyopair-item:hover {
  background: var(--jp-layout-color2);
}
.ipyopair-item[aria-selected='true'] {
  background: color-mix(in srgb, var(--jp-brand-color1) 16%, transparent);
}
.ipyopair-usage {
  font: 12px / 1.5 var(--jp-code-font-family);
}
.ipyopair-word {
  color: var(--jp-ui-font-color0);
  font-weight: 600;
}
.ipyopair-summary {
  font-size: 12px;
}

/* In cells: messages, the kernel's buttons, and Fix. */
.ipyopair-message .cm-editor .cm-content {
  flex-shrink: 1;
  overflow-wrap: anywhere;
  white-space: break-spaces;
}
.ipyopair-message .cm-editor .cm-line span {
  color: inherit;
  font-style: inherit;
  font-weight: inherit;
}

.jp-Cell .ipyopair-prompt {
  align-items: center;
  gap: 4px;
  margin: 4px 2px;
  padding: 6px 8px;
  border: var(--jp-border-width) solid var(--jp-border-color2);
  border-radius: 6px;
  outline: none;
  scroll-margin: 32px;
}
.jp-Cell .ipyopair-prompt:focus-within {
  border-color: var(--jp-brand-color1);
}
.jp-Cell .ipyopair-prompt .jupyter-button,
.jp-Cell .ipyopair-prompt input {
  border-radius: 4px;
  font-family: var(--jp-ui-font-family);
}
.jp-Cell .ipyopair-prompt .jupyter-button:focus-visible {
  outline: 2px solid var(--jp-ui-font-color1);
  outline-offset: 1px;
}
.ipyopair-keys {
  flex-basis: 100%;
  margin: 0 2px;
  color: var(--jp-ui-font-color2);
  font-size: 12px;
}

.ipyopair-fix {
  display: flex;
  align-items: center;
  gap: 10px;
  margin: 6px 0 2px calc(var(--jp-cell-prompt-width) + var(--jp-cell-collapser-width));
}
`,""]),e.d(o,{},{A:t})},TI(r){r.exports=function(r){var o=[];return o.toString=function(){return this.map(function(o){var e="",i=void 0!==o[5];return o[4]&&(e+="@supports (".concat(o[4],") {")),o[2]&&(e+="@media ".concat(o[2]," {")),i&&(e+="@layer".concat(o[5].length>0?" ".concat(o[5]):""," {")),e+=r(o),i&&(e+="}"),o[2]&&(e+="}"),o[4]&&(e+="}"),e}).join("")},o.i=function(r,e,i,a,p){"string"==typeof r&&(r=[[null,r,void 0]]);var t={};if(i)for(var n=0;n<this.length;n++){var l=this[n][0];null!=l&&(t[l]=!0)}for(var c=0;c<r.length;c++){var s=[].concat(r[c]);i&&t[s[0]]||(void 0!==p&&(void 0===s[5]||(s[1]="@layer".concat(s[5].length>0?" ".concat(s[5]):""," {").concat(s[1],"}")),s[5]=p),e&&(s[2]&&(s[1]="@media ".concat(s[2]," {").concat(s[1],"}")),s[2]=e),a&&(s[4]?(s[1]="@supports (".concat(s[4],") {").concat(s[1],"}"),s[4]=a):s[4]="".concat(a)),o.push(s))}},o}},IU(r){r.exports=function(r){return r[1]}},s(r,o,e){e.r(o);var i=e("l"),a=e.n(i),p=e("r"),t=e.n(p),n=e("Ja"),l=e.n(n),c=e("aH"),s=e.n(c),d=e("V"),u=e.n(d),f=e("G"),y=e.n(f),v=e("e"),h={};h.styleTagTransform=y(),h.setAttributes=s(),h.insert=l().bind(null,"head"),h.domAPI=t(),h.insertStyleElement=u(),a()(v.A,h);let m=v.A&&v.A.locals?v.A.locals:void 0;e.d(o,{},{default:m})},l(r){var o=[];function e(r){for(var e=-1,i=0;i<o.length;i++)if(o[i].identifier===r){e=i;break}return e}function i(r,i){for(var a={},p=[],t=0;t<r.length;t++){var n=r[t],l=i.base?n[0]+i.base:n[0],c=a[l]||0,s="".concat(l," ").concat(c);a[l]=c+1;var d=e(s),u={css:n[1],media:n[2],sourceMap:n[3],supports:n[4],layer:n[5]};if(-1!==d)o[d].references++,o[d].updater(u);else{var f=function(r,o){var e=o.domAPI(o);return e.update(r),function(o){o?(o.css!==r.css||o.media!==r.media||o.sourceMap!==r.sourceMap||o.supports!==r.supports||o.layer!==r.layer)&&e.update(r=o):e.remove()}}(u,i);i.byIndex=t,o.splice(t,0,{identifier:s,updater:f,references:1})}p.push(s)}return p}r.exports=function(r,a){var p=i(r=r||[],a=a||{});return function(r){r=r||[];for(var t=0;t<p.length;t++){var n=e(p[t]);o[n].references--}for(var l=i(r,a),c=0;c<p.length;c++){var s=e(p[c]);0===o[s].references&&(o[s].updater(),o.splice(s,1))}p=l}}},Ja(r){var o={};r.exports=function(r,e){var i=function(r){if(void 0===o[r]){var e=document.querySelector(r);if(window.HTMLIFrameElement&&e instanceof window.HTMLIFrameElement)try{e=e.contentDocument.head}catch(r){e=null}o[r]=e}return o[r]}(r);if(!i)throw Error("Couldn't find a style target. This probably means that the value for the 'insert' parameter is invalid.");i.appendChild(e)}},V(r){r.exports=function(r){var o=document.createElement("style");return r.setAttributes(o,r.attributes),r.insert(o,r.options),o}},aH(r,o,e){r.exports=function(r){var o=e.nc;o&&r.setAttribute("nonce",o)}},r(r){r.exports=function(r){if("u"<typeof document)return{update:function(){},remove:function(){}};var o=r.insertStyleElement(r);return{update:function(e){var i,a,p;i="",e.supports&&(i+="@supports (".concat(e.supports,") {")),e.media&&(i+="@media ".concat(e.media," {")),(a=void 0!==e.layer)&&(i+="@layer".concat(e.layer.length>0?" ".concat(e.layer):""," {")),i+=e.css,a&&(i+="}"),e.media&&(i+="}"),e.supports&&(i+="}"),(p=e.sourceMap)&&"u">typeof btoa&&(i+="\n/*# sourceMappingURL=data:application/json;base64,".concat(btoa(unescape(encodeURIComponent(JSON.stringify(p))))," */")),r.styleTagTransform(i,o,r.options)},remove:function(){var r;null===(r=o).parentNode||r.parentNode.removeChild(r)}}}},G(r){r.exports=function(r,o){if(o.styleSheet)o.styleSheet.cssText=r;else{for(;o.firstChild;)o.removeChild(o.firstChild);o.appendChild(document.createTextNode(r))}}}}]);