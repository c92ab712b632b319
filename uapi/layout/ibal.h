/* The size and offsets of each structure of ../ibal.h, which includes this. */

NDCM_SIZE(ndcm_ibal_ip_header, 92);
NDCM_OFFSET(ndcm_ibal_ip_header, version, 0);
NDCM_OFFSET(ndcm_ibal_ip_header, ip_version, 1);
NDCM_OFFSET(ndcm_ibal_ip_header, source_port, 2);
NDCM_OFFSET(ndcm_ibal_ip_header, source, 4);
NDCM_OFFSET(ndcm_ibal_ip_header, destination, 20);
NDCM_OFFSET(ndcm_ibal_ip_header, data, 36);

NDCM_SIZE(ndcm_ibal_req13, 192);
NDCM_OFFSET(ndcm_ibal_req13, path, 0);
NDCM_OFFSET(ndcm_ibal_req13, qp, 64);
NDCM_OFFSET(ndcm_ibal_req13, macs, 72);
NDCM_OFFSET(ndcm_ibal_req13, cid, 88);
NDCM_OFFSET(ndcm_ibal_req13, destination_port, 92);
NDCM_OFFSET(ndcm_ibal_req13, resp_res, 94);
NDCM_OFFSET(ndcm_ibal_req13, init_depth, 95);
NDCM_OFFSET(ndcm_ibal_req13, protocol, 96);
NDCM_OFFSET(ndcm_ibal_req13, header_size, 97);
NDCM_OFFSET(ndcm_ibal_req13, pad0, 98);
NDCM_OFFSET(ndcm_ibal_req13, header, 100);

NDCM_SIZE(ndcm_ibal_req7, 120);
NDCM_OFFSET(ndcm_ibal_req7, qp, 0);
NDCM_OFFSET(ndcm_ibal_req7, port_guid, 8);
NDCM_OFFSET(ndcm_ibal_req7, destination_port, 16);
NDCM_OFFSET(ndcm_ibal_req7, protocol, 18);
NDCM_OFFSET(ndcm_ibal_req7, header_size, 19);
NDCM_OFFSET(ndcm_ibal_req7, header, 20);
NDCM_OFFSET(ndcm_ibal_req7, resp_res, 112);
NDCM_OFFSET(ndcm_ibal_req7, init_depth, 113);
NDCM_OFFSET(ndcm_ibal_req7, pad0, 114);

NDCM_SIZE(ndcm_ibal_req6, 112);
NDCM_OFFSET(ndcm_ibal_req6, qp, 0);
NDCM_OFFSET(ndcm_ibal_req6, port_guid, 8);
NDCM_OFFSET(ndcm_ibal_req6, destination_port, 16);
NDCM_OFFSET(ndcm_ibal_req6, protocol, 18);
NDCM_OFFSET(ndcm_ibal_req6, header_size, 19);
NDCM_OFFSET(ndcm_ibal_req6, header, 20);

NDCM_SIZE(ndcm_ibal_rep, 168);
NDCM_OFFSET(ndcm_ibal_rep, qp, 0);
NDCM_OFFSET(ndcm_ibal_rep, cid, 8);
NDCM_OFFSET(ndcm_ibal_rep, init_depth, 12);
NDCM_OFFSET(ndcm_ibal_rep, resp_res, 13);
NDCM_OFFSET(ndcm_ibal_rep, data_size, 14);
NDCM_OFFSET(ndcm_ibal_rep, data, 15);
NDCM_OFFSET(ndcm_ibal_rep, pad0, 163);

NDCM_SIZE(ndcm_ibal_rtu6, 16);
NDCM_OFFSET(ndcm_ibal_rtu6, qp, 0);
NDCM_OFFSET(ndcm_ibal_rtu6, init_depth, 8);
NDCM_OFFSET(ndcm_ibal_rtu6, resp_res, 9);
NDCM_OFFSET(ndcm_ibal_rtu6, pad0, 10);

NDCM_SIZE(ndcm_ibal_rej, 156);
NDCM_OFFSET(ndcm_ibal_rej, cid, 0);
NDCM_OFFSET(ndcm_ibal_rej, data_size, 4);
NDCM_OFFSET(ndcm_ibal_rej, data, 5);
NDCM_OFFSET(ndcm_ibal_rej, pad0, 153);

NDCM_SIZE(ndcm_ibal_which_cep, 16);
NDCM_OFFSET(ndcm_ibal_which_cep, qp, 0);
NDCM_OFFSET(ndcm_ibal_which_cep, cid, 8);
NDCM_OFFSET(ndcm_ibal_which_cep, pad0, 12);

NDCM_SIZE(ndcm_ibal_connection_data, 156);
NDCM_OFFSET(ndcm_ibal_connection_data, data_size, 0);
NDCM_OFFSET(ndcm_ibal_connection_data, data, 4);
NDCM_OFFSET(ndcm_ibal_connection_data, resp_res, 152);
NDCM_OFFSET(ndcm_ibal_connection_data, init_depth, 153);
NDCM_OFFSET(ndcm_ibal_connection_data, pad0, 154);

NDCM_SIZE(ndcm_ibal_connection_data6, 152);
NDCM_OFFSET(ndcm_ibal_connection_data6, data_size, 0);
NDCM_OFFSET(ndcm_ibal_connection_data6, data, 4);

NDCM_SIZE(ndcm_ibal_listen, 136);
NDCM_OFFSET(ndcm_ibal_listen, cid, 0);
NDCM_OFFSET(ndcm_ibal_listen, pad0, 4);
NDCM_OFFSET(ndcm_ibal_listen, service_id, 8);
NDCM_OFFSET(ndcm_ibal_listen, port_guid, 16);
NDCM_OFFSET(ndcm_ibal_listen, use_compare, 24);
NDCM_OFFSET(ndcm_ibal_listen, compare_size, 32);
NDCM_OFFSET(ndcm_ibal_listen, compare_offset, 33);
NDCM_OFFSET(ndcm_ibal_listen, pad1, 34);
NDCM_OFFSET(ndcm_ibal_listen, compare, 40);
NDCM_OFFSET(ndcm_ibal_listen, pad2, 132);

NDCM_SIZE(ndcm_ibal_created_cep, 8);
NDCM_OFFSET(ndcm_ibal_created_cep, status, 0);
NDCM_OFFSET(ndcm_ibal_created_cep, cid, 4);

NDCM_SIZE(ndcm_ibal_vendor, 24);
NDCM_OFFSET(ndcm_ibal_vendor, command, 0);
NDCM_OFFSET(ndcm_ibal_vendor, status, 4);
NDCM_OFFSET(ndcm_ibal_vendor, input_size, 8);
NDCM_OFFSET(ndcm_ibal_vendor, output_size, 12);
NDCM_OFFSET(ndcm_ibal_vendor, buffer, 16);

NDCM_SIZE(ndcm_ibal_created, 40);
NDCM_OFFSET(ndcm_ibal_created, vendor, 0);
NDCM_OFFSET(ndcm_ibal_created, status, 24);
NDCM_OFFSET(ndcm_ibal_created, pad0, 28);
NDCM_OFFSET(ndcm_ibal_created, handle, 32);

NDCM_SIZE(ndcm_ibal_sized, 32);
NDCM_OFFSET(ndcm_ibal_sized, vendor, 0);
NDCM_OFFSET(ndcm_ibal_sized, status, 24);
NDCM_OFFSET(ndcm_ibal_sized, size, 28);

NDCM_SIZE(ndcm_ibal_library, 36);
NDCM_OFFSET(ndcm_ibal_library, status, 0);
NDCM_OFFSET(ndcm_ibal_library, name, 4);

NDCM_SIZE(ndcm_ibal_open_ca, 40);
NDCM_OFFSET(ndcm_ibal_open_ca, vendor, 0);
NDCM_OFFSET(ndcm_ibal_open_ca, guid, 24);
NDCM_OFFSET(ndcm_ibal_open_ca, context, 32);

NDCM_SIZE(ndcm_ibal_query_ca, 48);
NDCM_OFFSET(ndcm_ibal_query_ca, vendor, 0);
NDCM_OFFSET(ndcm_ibal_query_ca, ca, 24);
NDCM_OFFSET(ndcm_ibal_query_ca, size, 32);
NDCM_OFFSET(ndcm_ibal_query_ca, pad0, 36);
NDCM_OFFSET(ndcm_ibal_query_ca, attributes, 40);

NDCM_SIZE(ndcm_ibal_alloc_pd, 48);
NDCM_OFFSET(ndcm_ibal_alloc_pd, vendor, 0);
NDCM_OFFSET(ndcm_ibal_alloc_pd, ca, 24);
NDCM_OFFSET(ndcm_ibal_alloc_pd, type, 32);
NDCM_OFFSET(ndcm_ibal_alloc_pd, pad0, 36);
NDCM_OFFSET(ndcm_ibal_alloc_pd, context, 40);

NDCM_SIZE(ndcm_ibal_reg_mr, 32);
NDCM_OFFSET(ndcm_ibal_reg_mr, pd, 0);
NDCM_OFFSET(ndcm_ibal_reg_mr, address, 8);
NDCM_OFFSET(ndcm_ibal_reg_mr, length, 16);
NDCM_OFFSET(ndcm_ibal_reg_mr, access, 24);
NDCM_OFFSET(ndcm_ibal_reg_mr, pad0, 28);

NDCM_SIZE(ndcm_ibal_registered, 24);
NDCM_OFFSET(ndcm_ibal_registered, status, 0);
NDCM_OFFSET(ndcm_ibal_registered, lkey, 4);
NDCM_OFFSET(ndcm_ibal_registered, rkey, 8);
NDCM_OFFSET(ndcm_ibal_registered, pad0, 12);
NDCM_OFFSET(ndcm_ibal_registered, mr, 16);

NDCM_SIZE(ndcm_ibal_create_cq, 56);
NDCM_OFFSET(ndcm_ibal_create_cq, vendor, 0);
NDCM_OFFSET(ndcm_ibal_create_cq, ca, 24);
NDCM_OFFSET(ndcm_ibal_create_cq, wait_object, 32);
NDCM_OFFSET(ndcm_ibal_create_cq, context, 40);
NDCM_OFFSET(ndcm_ibal_create_cq, size, 48);
NDCM_OFFSET(ndcm_ibal_create_cq, wants_events, 52);

NDCM_SIZE(ndcm_ibal_created_cq, 48);
NDCM_OFFSET(ndcm_ibal_created_cq, vendor, 0);
NDCM_OFFSET(ndcm_ibal_created_cq, status, 24);
NDCM_OFFSET(ndcm_ibal_created_cq, pad0, 28);
NDCM_OFFSET(ndcm_ibal_created_cq, cq, 32);
NDCM_OFFSET(ndcm_ibal_created_cq, size, 40);
NDCM_OFFSET(ndcm_ibal_created_cq, pad1, 44);

NDCM_SIZE(ndcm_ibal_modify_cq, 40);
NDCM_OFFSET(ndcm_ibal_modify_cq, vendor, 0);
NDCM_OFFSET(ndcm_ibal_modify_cq, cq, 24);
NDCM_OFFSET(ndcm_ibal_modify_cq, size, 32);
NDCM_OFFSET(ndcm_ibal_modify_cq, pad0, 36);

NDCM_SIZE(ndcm_ibal_notify_cq, 16);
NDCM_OFFSET(ndcm_ibal_notify_cq, cq, 0);
NDCM_OFFSET(ndcm_ibal_notify_cq, type, 8);
NDCM_OFFSET(ndcm_ibal_notify_cq, pad0, 12);

NDCM_SIZE(ndcm_ibal_create_qp, 104);
NDCM_OFFSET(ndcm_ibal_create_qp, vendor, 0);
NDCM_OFFSET(ndcm_ibal_create_qp, pd, 24);
NDCM_OFFSET(ndcm_ibal_create_qp, type, 32);
NDCM_OFFSET(ndcm_ibal_create_qp, max_inline, 36);
NDCM_OFFSET(ndcm_ibal_create_qp, send_depth, 40);
NDCM_OFFSET(ndcm_ibal_create_qp, receive_depth, 44);
NDCM_OFFSET(ndcm_ibal_create_qp, send_sge, 48);
NDCM_OFFSET(ndcm_ibal_create_qp, receive_sge, 52);
NDCM_OFFSET(ndcm_ibal_create_qp, send_cq, 56);
NDCM_OFFSET(ndcm_ibal_create_qp, receive_cq, 64);
NDCM_OFFSET(ndcm_ibal_create_qp, srq, 72);
NDCM_OFFSET(ndcm_ibal_create_qp, signal_all, 80);
NDCM_OFFSET(ndcm_ibal_create_qp, pad0, 84);
NDCM_OFFSET(ndcm_ibal_create_qp, context, 88);
NDCM_OFFSET(ndcm_ibal_create_qp, wants_events, 96);
NDCM_OFFSET(ndcm_ibal_create_qp, pad1, 100);

NDCM_SIZE(ndcm_ibal_qp_attributes, 224);
NDCM_OFFSET(ndcm_ibal_qp_attributes, pad0, 0);
NDCM_OFFSET(ndcm_ibal_qp_attributes, max_inline, 20);
NDCM_OFFSET(ndcm_ibal_qp_attributes, pad1, 24);
NDCM_OFFSET(ndcm_ibal_qp_attributes, init_depth, 40);
NDCM_OFFSET(ndcm_ibal_qp_attributes, resp_res, 41);
NDCM_OFFSET(ndcm_ibal_qp_attributes, pad2, 42);
NDCM_OFFSET(ndcm_ibal_qp_attributes, state, 76);
NDCM_OFFSET(ndcm_ibal_qp_attributes, qpn, 80);
NDCM_OFFSET(ndcm_ibal_qp_attributes, dest_qpn, 84);
NDCM_OFFSET(ndcm_ibal_qp_attributes, pad3, 88);

NDCM_SIZE(ndcm_ibal_created_qp, 264);
NDCM_OFFSET(ndcm_ibal_created_qp, vendor, 0);
NDCM_OFFSET(ndcm_ibal_created_qp, status, 24);
NDCM_OFFSET(ndcm_ibal_created_qp, pad0, 28);
NDCM_OFFSET(ndcm_ibal_created_qp, attributes, 32);
NDCM_OFFSET(ndcm_ibal_created_qp, qp, 256);

NDCM_SIZE(ndcm_ibal_query_qp, 32);
NDCM_OFFSET(ndcm_ibal_query_qp, vendor, 0);
NDCM_OFFSET(ndcm_ibal_query_qp, qp, 24);

NDCM_SIZE(ndcm_ibal_queried_qp, 256);
NDCM_OFFSET(ndcm_ibal_queried_qp, vendor, 0);
NDCM_OFFSET(ndcm_ibal_queried_qp, status, 24);
NDCM_OFFSET(ndcm_ibal_queried_qp, pad0, 28);
NDCM_OFFSET(ndcm_ibal_queried_qp, attributes, 32);

NDCM_SIZE(ndcm_ibal_modify_qp, 176);
NDCM_OFFSET(ndcm_ibal_modify_qp, qp, 0);
NDCM_OFFSET(ndcm_ibal_modify_qp, state, 8);
NDCM_OFFSET(ndcm_ibal_modify_qp, attributes, 12);
